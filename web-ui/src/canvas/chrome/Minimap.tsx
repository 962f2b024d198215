import { useViewportStore } from "@xyflow/react";
import clsx from "clsx";
import { useMemo, type PointerEvent } from "react";

import { useSelectionStore } from "../../flow";
import { categoryLook } from "../../ui";
import { boundsOf, centreOf, type Point } from "../model/geometry";
import type { Box } from "../model/graph";
import { visibleRect } from "../model/viewport";
import { lookAt } from "../state/camera";
import { usePreferences } from "../state/preferences";
import { useScene } from "../state/scene";
import styles from "./chrome.module.css";

const SIZE = { width: 160, height: 110 };
const PADDING = 8;
const FEWEST_BOXES = 6;

function colorOf(box: Box) {
  if (box.kind !== "processor") return box.kind === "note" ? "var(--hue-amber)" : "var(--wire)";
  return box.view.state === "invalid" ? "var(--state-invalid)" : categoryLook(box.category).color;
}

/** `corner` is the point of the canvas at the map's top left. */
interface Projection {
  corner: Point;
  scale: number;
}

function Window({ corner, scale }: Projection) {
  const { transform, width, height } = useViewportStore((viewport) => viewport);
  const [x, y, zoom] = transform;
  const seen = visibleRect({ x, y, zoom }, { width, height });
  const translate = `${(seen.x - corner.x) * scale}px ${(seen.y - corner.y) * scale}px`;
  return (
    <div className={styles.window} style={{ translate, width: seen.width * scale, height: seen.height * scale }} />
  );
}

function Overview({ boxes }: { boxes: ReadonlyMap<string, Box> }) {
  const { corner, scale, paths } = useMemo(() => {
    const all = boundsOf([...boxes.values()]);
    const scale = Math.min((SIZE.width - 2 * PADDING) / all.width, (SIZE.height - 2 * PADDING) / all.height);
    const corner = { x: centreOf(all).x - SIZE.width / 2 / scale, y: centreOf(all).y - SIZE.height / 2 / scale };
    const outline = ({ x, y, width, height }: Box) => `M${x} ${y}h${width}v${height}h${-width}z`;
    const paths = [...Map.groupBy(boxes.values(), colorOf)].map(([color, alike]) => (
      <path key={color} fill={color} d={alike.map(outline).join("")} />
    ));
    return { corner, scale, paths };
  }, [boxes]);

  function steer({ currentTarget, pointerId, clientX, clientY, buttons, type }: PointerEvent) {
    if (type === "pointerdown" && buttons === 1) currentTarget.setPointerCapture(pointerId);
    if (!currentTarget.hasPointerCapture(pointerId)) return;
    const { left, top } = currentTarget.getBoundingClientRect();
    lookAt({ x: corner.x + (clientX - left) / scale, y: corner.y + (clientY - top) / scale });
  }

  return (
    <div
      role="img"
      aria-label="Map of the flow"
      className={clsx(styles.corner, styles.minimap)}
      onPointerDown={steer}
      onPointerMove={steer}
    >
      <svg {...SIZE} viewBox={`${corner.x} ${corner.y} ${SIZE.width / scale} ${SIZE.height / scale}`}>
        {paths}
      </svg>
      <Window corner={corner} scale={scale} />
    </div>
  );
}

/** React Flow's own paints every box again at each frame of a pan. This one only slides its window. */
export function Minimap() {
  const { boxes } = useScene();
  const isWanted = usePreferences(({ hasMinimap }) => hasMinimap);
  // The selected box is kept in view, and that is often in this corner.
  const isInTheWay = useSelectionStore(({ items }) => items.length === 1);
  return isWanted && !isInTheWay && boxes.size >= FEWEST_BOXES && <Overview boxes={boxes} />;
}
