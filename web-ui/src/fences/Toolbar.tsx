import {
  Circle,
  Maximize,
  MousePointer2,
  Move,
  Pentagon,
  Redo2,
  Route,
  Scissors,
  RectangleHorizontal,
  Undo2,
} from "lucide-react";
import { useStore } from "zustand";

import { IconButton, Row, Segmented } from "../ui";
import styles from "./fences.module.css";
import { chosenIn, type Drawing, type Tool } from "./store";

const HINTS: Record<Tool, string> = {
  select: "Drag a corner to move it, or a small dot to add one. Double-click a corner to remove it.",
  move: "Drag the shape.",
  cut: "Click round the part to cut out, and end on the first corner.",
  polygon: "Click each corner, and end on the first one.",
  rectangle: "Click one corner, then the opposite one.",
  circle: "Click the centre, then the edge.",
  corridor: "Click along the way, and click the last point again to end.",
};

export function Toolbar({ drawing, onShowAll }: { drawing: Drawing; onShowAll: () => void }) {
  const state = useStore(drawing);
  const { tool, undos, redos, fences } = state;
  const fence = chosenIn(state);
  const isIdle = tool === "select" && !fence?.parts.polygons.length && !fence?.parts.lines.length;
  const idleHint = fence ? "Drag its handles to move or resize it." : "Click a fence to change it, or draw a new one.";
  return (
    <div className={styles.toolbar}>
      <Segmented
        label="Tool"
        value={tool}
        onChange={drawing.take}
        options={[
          { value: "select", label: "Select", icon: MousePointer2 },
          { value: "polygon", label: "Polygon", icon: Pentagon },
          { value: "rectangle", label: "Rectangle", icon: RectangleHorizontal },
          { value: "circle", label: "Circle", icon: Circle },
          { value: "corridor", label: "Corridor", icon: Route },
          { value: "move", label: "Move", icon: Move, disabled: !fence },
          { value: "cut", label: "Cut a hole", icon: Scissors, disabled: !fence?.parts.polygons.length },
        ]}
      />
      <Row gap={1}>
        <IconButton icon={Undo2} label="Undo" shortcut="mod+z" disabled={!undos.length} onClick={drawing.undo} />
        <IconButton icon={Redo2} label="Redo" shortcut="mod+shift+z" disabled={!redos.length} onClick={drawing.redo} />
        <IconButton icon={Maximize} label="Zoom to all fences" disabled={!fences.length} onClick={onShowAll} />
      </Row>
      {(fences.length > 0 || !isIdle) && (
        <p role="status" className={styles.hint}>
          {isIdle ? idleHint : HINTS[tool]}
        </p>
      )}
    </div>
  );
}
