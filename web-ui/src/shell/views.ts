import { lazy, type ComponentType } from "react";

import type { View } from "../flow";
import { CanvasView } from "./CanvasView";

interface ViewEntry {
  view: View;
  label: string;
  Component: ComponentType;
  /** Viewers may not see it. */
  showsContent?: boolean;
}

export const VIEWS: ViewEntry[] = [
  { view: "canvas", label: "Canvas", Component: CanvasView },
  {
    view: "dead-letters",
    label: "Dead letters",
    Component: lazy(() => import("../data/DeadLettersView")),
    showsContent: true,
  },
  { view: "history", label: "History", Component: lazy(() => import("../data/HistoryView")), showsContent: true },
  { view: "settings", label: "Settings", Component: lazy(() => import("../settings/SettingsView")) },
  { view: "tests", label: "Tests", Component: lazy(() => import("../data/TestsView")), showsContent: true },
];
