import { useViewportStore } from "@xyflow/react";

import { GRID } from "../model/geometry";
import { detailAt } from "../model/viewport";
import styles from "./chrome.module.css";

/** The dots behind the flow. A pan slides them by less than one gap, so they are painted only on a zoom. */
export function Grid() {
  const [x, y, zoom] = useViewportStore(({ transform }) => transform);
  if (detailAt(zoom) !== "full") return null;
  const gap = Math.round(GRID * zoom);
  const translate = `${Math.round(x) % gap}px ${Math.round(y) % gap}px`;
  return <div className={styles.grid} style={{ translate, inset: -gap, backgroundSize: `${gap}px ${gap}px` }} />;
}
