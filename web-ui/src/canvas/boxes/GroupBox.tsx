import type { NodeProps } from "@xyflow/react";
import clsx from "clsx";
import { Layers } from "lucide-react";
import { memo } from "react";
import { useShallow } from "zustand/shallow";

import { useStatus } from "../../flow";
import { formatCount, formatRate, plural, StateDot, type State } from "../../ui";
import type { BoxNode } from "../elements";
import type { Box, GroupShape } from "../model/graph";
import { groupTraffic } from "../model/traffic";
import { useDetail } from "../state/interaction";
import styles from "./boxes.module.css";
import { Counts } from "./Counts";
import { Frame } from "./Frame";
import { Name } from "./Name";

export const useGroupTraffic = (group: string) => useStatus(useShallow((status) => groupTraffic(group, status)));

const WORST_FIRST: State[] = ["invalid", "retrying", "stopped", "running", "disabled"];

/** How many of a group's processors are in each state. */
export function States({ states, retrying }: { states: GroupShape["states"]; retrying: number }) {
  const counts = { ...states, retrying, running: (states.running ?? 0) - retrying };
  return WORST_FIRST.filter((state) => (counts[state] ?? 0) > 0).map((state) => (
    <span key={state} className={styles.stateCount}>
      <StateDot state={state} decorative />
      {counts[state]} {state}
    </span>
  ));
}

function Details({ box }: { box: Box<GroupShape> }) {
  const { rate, queued, held, deadLetters, retrying } = useGroupTraffic(box.name);
  return (
    <>
      <div className={styles.line}>
        <Name name={box.name} />
      </div>
      <div className={clsx(styles.line, styles.quiet)}>
        <span className="truncate">{box.size > 0 ? plural(box.size, "processor") : "Empty group"}</span>
        <span className={styles.figures}>
          {rate > 0 && <strong title="Its busiest processor">{formatRate(rate)}</strong>}
          {queued > 0 && `${formatCount(queued)} queued`}
        </span>
      </div>
      <div className={clsx(styles.headline, "truncate")}>
        <States states={box.states} retrying={retrying} />
      </div>
      <Counts held={held} deadLetters={deadLetters} />
    </>
  );
}

export const GroupBox = memo(function GroupBox({ data: { box } }: NodeProps<BoxNode<GroupShape>>) {
  const isFull = useDetail() === "full";
  return (
    <Frame
      box={box}
      className={styles.group}
      color="var(--hue-slate)"
      state={box.states.invalid ? "invalid" : undefined}
    >
      <span className={styles.emblem}>
        <Layers size={17} />
      </span>
      {isFull ? <Details box={box} /> : <Name name={box.name} />}
    </Frame>
  );
});
