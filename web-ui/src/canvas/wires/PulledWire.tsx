import { ViewportPortal } from "@xyflow/react";
import clsx from "clsx";

import { inletPoint, outletPoint, ownerOf } from "../model/graph";
import { curveThrough } from "../model/routing";
import { useInteraction } from "../state/interaction";
import { getScene } from "../state/scene";
import { Arrow } from "./WireEdge";
import styles from "./wires.module.css";

/** The wire that is being drawn. */
export function PulledWire() {
  const pull = useInteraction((state) => state.pull);
  if (!pull) return null;
  const [from, to] = pull.held === "to" ? [pull.from, pull.end] : [pull.end, pull.replaces.to];
  const [source, target] = [from, to].map((end) => (end ? ownerOf(getScene(), end) : undefined));
  const start = source && from ? outletPoint(source, from) : pull.hand;
  const end = target && to ? inletPoint(target, to) : pull.hand;
  return (
    <ViewportPortal>
      <svg className={clsx(styles.pulled, styles.wire, styles.selected)} aria-hidden>
        <path className={styles.line} d={curveThrough([start, end])} />
        <Arrow {...end} />
      </svg>
    </ViewportPortal>
  );
}
