import clsx from "clsx";
import { ChartLine } from "lucide-react";

import { HourChart, useFlow, useSelectionStore, useStatus } from "../../flow";
import { formatCount, formatRate, plural, Popover, Stack } from "../../ui";
import { sourceRate } from "../model/traffic";
import { useGroupTraffic } from "../boxes/GroupBox";
import styles from "./chrome.module.css";

function Summary() {
  const processors = useFlow((flow) => flow.processors);
  const rate = useStatus((status) => sourceRate(processors, status));
  const { queued } = useGroupTraffic("");
  const count = Object.keys(processors).length;
  if (count === 0) return null;
  const trigger = (
    <button type="button" className={clsx(styles.corner, styles.summary, styles.island, styles.figures)}>
      <span>{plural(count, "processor")}</span>
      <span className={styles.rule} />
      <span>
        <strong>{formatRate(rate)}</strong> from sources
      </span>
      <span className={styles.rule} />
      <span>
        <strong>{formatCount(queued)}</strong> queued
      </span>
      <ChartLine role="img" aria-hidden={false} aria-label="Show the last hour" />
    </button>
  );
  return (
    <Popover label="The flow's last hour" trigger={trigger} align="end" className={styles.chart}>
      <Stack gap={2}>
        <strong>The last hour</strong>
        <HourChart />
      </Stack>
    </Popover>
  );
}

export function FlowSummary() {
  const hasSelection = useSelectionStore(({ items }) => items.length > 0);
  return !hasSelection && <Summary />;
}
