import type { Schema } from "../../api";
import { useProcessorStatus } from "../../flow";
import { formatBytes, formatCount } from "../../ui";
import styles from "../lists.module.css";
import SaveCaseButton from "../SaveCaseButton";
import { QueueBrowser } from "./QueueBrowser";

type Queue = Schema["QueueView"];

function Depth({ queue: { count, bytes, max_count, max_bytes } }: { queue: Queue }) {
  const percent = Math.min(
    100,
    Math.floor(100 * Math.max(count / (max_count || Infinity), bytes / (max_bytes || Infinity))),
  );
  const ofBytes = max_bytes ? ` of ${formatBytes(max_bytes)}` : "";
  return (
    <>
      {Boolean(max_count || max_bytes) && (
        <div role="meter" aria-label="How full the queue is" aria-valuenow={percent} className={styles.meter}>
          <div style={{ width: `max(${percent}%, var(--space-half))` }} />
        </div>
      )}
      <span className="numeric" title={formatBytes(bytes) + ofBytes}>
        <strong>{formatCount(count)}</strong>
        <span className="muted">
          {max_count ? ` of ${formatCount(max_count)}` : " waiting"} · {formatBytes(bytes)}
        </span>
      </span>
    </>
  );
}

/** What waits for a processor, in a connection or in its inbox. */
export function WaitingFiles({ queue }: { queue: Queue }) {
  // A full queue keeps its count while its FlowFiles move.
  const taken = useProcessorStatus(queue.to)?.taken.total;
  return (
    <QueueBrowser
      queue={queue.id}
      stamp={`${queue.count} ${taken}`}
      count={queue.count}
      summary={<Depth queue={queue} />}
      splitId="wire-list"
      renderActions={(file) => <SaveCaseButton processor={queue.to} file={file} />}
    />
  );
}
