import { EdgeLabelRenderer, type EdgeProps } from "@xyflow/react";
import clsx from "clsx";
import { memo } from "react";
import { useShallow } from "zustand/shallow";

import { useSession } from "../../api";
import { useStatus, type Wire } from "../../flow";
import { formatCount, formatRate } from "../../ui";
import type { RouteEdge } from "../elements";
import type { Point } from "../model/geometry";
import { isFailure } from "../model/relationships";
import type { Route } from "../model/routing";
import { pressureOf, wireTraffic } from "../model/traffic";
import { useDetail, useInteraction, useIsSelected, useIsSelectedAlone, type Pull } from "../state/interaction";
import { startPull } from "../state/pulling";
import styles from "./wires.module.css";

export const useWireTraffic = (wire: Wire) => useStatus(useShallow((status) => wireTraffic(wire, status)));

const at = ({ x, y }: Point) => ({ transform: `translate(${x}px, ${y}px) translate(-50%, -50%)` });

export const Arrow = ({ x, y }: Point) => <path className={styles.arrow} d={`M${x} ${y}l-4 -7h8z`} />;

/** A queue's depth against its limit. */
export function FillBar({ fill, className }: { fill: number; className?: string }) {
  return (
    <span className={clsx(styles.bar, className)} data-pressure={pressureOf(fill)}>
      <span style={{ width: `${fill * 100}%` }} />
    </span>
  );
}

function Traffic({ route: { link, path, label }, look }: { route: Route; look: string }) {
  const { rate, count, fill } = useWireTraffic(link.wire);
  const relationships = link.wire.relationships.join(", ");
  const isFull = pressureOf(fill) === "full";
  return (
    <>
      {rate > 0 && <path className={styles.moving} d={path} />}
      {(relationships || rate > 0 || count > 0) && (
        <EdgeLabelRenderer>
          <div
            className={clsx(styles.label, look, "nopan nokey")}
            style={at(label)}
            data-id={link.id}
            data-pressure={pressureOf(fill)}
            title={isFull ? "This queue is full, and holds back what feeds it" : undefined}
          >
            {relationships && <span className="truncate">{relationships}</span>}
            {rate > 0 && <strong>{formatRate(rate)}</strong>}
            {count > 0 && (
              <>
                <strong className={styles.depth}>
                  {isFull ? `${formatCount(count)}, full` : `${formatCount(count)} queued`}
                </strong>
                <FillBar fill={fill} className={styles.underline} />
              </>
            )}
          </div>
        </EdgeLabelRenderer>
      )}
    </>
  );
}

/** The two ends of the selected wire, to drag elsewhere. The inspector does the same by keyboard. */
function Grips({ route: { link, points } }: { route: Route }) {
  const { wire } = link;
  const grips: [Point, Pull][] = [
    [points[0]!, { held: "from", replaces: wire }],
    [points.at(-1)!, { held: "to", from: wire.from, replaces: wire }],
  ];
  return (
    <EdgeLabelRenderer>
      {grips.map(([point, pull]) => (
        <div
          key={pull.held}
          className={clsx(styles.grip, "nopan nokey")}
          style={at(point)}
          title={pull.held === "to" ? "Drag to another target" : "Drag to another source"}
          onPointerDown={(event) => startPull(event, pull)}
        />
      ))}
    </EdgeLabelRenderer>
  );
}

export const WireEdge = memo(function WireEdge({ id, data: { route } }: EdgeProps<RouteEdge>) {
  const { canEdit } = useSession();
  const { relationships, from, to } = route.link.wire;
  const detail = useDetail();
  const isSelected = useIsSelected(id);
  const isAlone = useIsSelectedAlone(id);
  const isLit = useInteraction(({ litWire }) => litWire === id);
  const isInHand = useInteraction(({ pull }) => pull?.replaces?.from === from && pull.replaces.to === to);
  const look = clsx(
    styles.wire,
    relationships.length > 0 && relationships.every(isFailure) && styles.failure,
    (isSelected || isLit) && styles.selected,
    isInHand && styles.inHand,
  );
  return (
    <g className={clsx(look, styles[detail])}>
      {detail !== "block" && <path className={clsx(styles.reach, isLit && styles.lit)} d={route.path} />}
      <path className={styles.line} d={route.path} />
      {detail !== "block" && <Arrow {...route.points.at(-1)!} />}
      {detail === "full" && <Traffic route={route} look={look} />}
      {isAlone && canEdit && <Grips route={route} />}
    </g>
  );
});
