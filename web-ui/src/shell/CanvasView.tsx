import { PanelBottomOpen } from "lucide-react";
import { useEffect } from "react";

import { useSession } from "../api";
import { useSelection, wireKey, type Selected } from "../flow";
import { Button, ErrorBoundary, lazyPart, preloadCodeEditor, Split, useShortcut } from "../ui";
import { INSPECTOR_WIDTH, setDockOpen, useDockOpen } from "./panels";
import styles from "./shell.module.css";

const Canvas = lazyPart(() => import("../canvas/Canvas"));
const ItemInspector = lazyPart(() => import("../canvas/ItemInspector"));
const WireInspector = lazyPart(() => import("../canvas/WireInspector"));
const WireDock = lazyPart(() => import("../data/WireDock"));
const PreviewDock = lazyPart(() => import("../settings/PreviewDock"));
const ProcessorInspector = lazyPart(() => import("../settings/ProcessorInspector"));

const PRELOAD_DELAY = 1000;

export const preloadCanvas = Canvas.preload;

function preloadPanels() {
  [ProcessorInspector, PreviewDock, WireInspector, WireDock, ItemInspector].forEach((part) => part.preload());
  void preloadCodeEditor();
}

/** `key` changes with what is selected, so that no panel carries its state over to the next thing. */
function panelsFor(items: Selected[]) {
  const [item] = items;
  if (!item) return {};
  if (items.length > 1) return { key: "/", inspector: <ItemInspector items={items} /> };
  if (item.kind === "wire") {
    const key = wireKey(item.from, item.to);
    return {
      key,
      inspector: <WireInspector wire={item} />,
      dock: <WireDock wire={item} />,
      dockTitle: "data on this wire",
    };
  }
  const { kind, name } = item;
  if (kind !== "processor") return { key: name, inspector: <ItemInspector items={items} /> };
  return {
    key: name,
    inspector: <ProcessorInspector name={name} />,
    dock: <PreviewDock name={name} />,
    dockTitle: "input and output",
  };
}

export function CanvasView() {
  const { key, inspector, dock, dockTitle } = panelsFor(useSelection());
  const hasDock = useSession().canEdit && dock !== undefined;
  const isDockOpen = useDockOpen();
  useShortcut({ keys: "mod+j", label: "Show or hide the dock", group: "Canvas", inFields: true }, () =>
    setDockOpen(!isDockOpen),
  );

  useEffect(() => {
    // Once the canvas has had the browser to itself.
    const timer = setTimeout(preloadPanels, PRELOAD_DELAY);
    return () => clearTimeout(timer);
  }, []);

  const inspectorPane = inspector && (
    <aside aria-label="Inspector" className={styles.pane}>
      <ErrorBoundary key={key}>{inspector}</ErrorBoundary>
    </aside>
  );
  const dockPane = hasDock && isDockOpen && (
    <section aria-label="Dock" className={styles.pane}>
      <ErrorBoundary key={key}>{dock}</ErrorBoundary>
    </section>
  );
  return (
    <Split
      id="inspector"
      label="Resize the inspector"
      side="right"
      initial={INSPECTOR_WIDTH}
      min={340}
      pane={inspectorPane}
    >
      <Split id="dock" label="Resize the dock" side="bottom" initial={Math.round(innerHeight * 0.36)} pane={dockPane}>
        <div className={styles.canvas}>
          <ErrorBoundary>
            <Canvas />
          </ErrorBoundary>
        </div>
        {hasDock && !isDockOpen && (
          <div className={styles.dockBar}>
            <Button variant="ghost" size="sm" icon={PanelBottomOpen} onClick={() => setDockOpen(true)}>
              Show {dockTitle}
            </Button>
          </div>
        )}
      </Split>
    </Split>
  );
}
