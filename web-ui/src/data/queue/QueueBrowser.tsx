import { ChevronLeft, ChevronRight, CornerDownRight, RefreshCw, RotateCcw, Trash2 } from "lucide-react";
import { useState, type ReactNode } from "react";

import type { Schema } from "../../api";
import { Button, EmptyState, ErrorState, formatNumber, IconButton, Loading, Panel, Split } from "../../ui";
import FlowFileViewer from "../FlowFileViewer";
import styles from "../lists.module.css";
import { move, remove, retry, type Batch } from "./actions";
import { QueueTable } from "./QueueTable";
import { useQueuePage, type Listing } from "./useQueuePage";

type File = Schema["FlowFileView"];

interface QueueBrowserProps extends Listing {
  count: number;
  /** Says how much there is, at the left of the buttons. */
  summary: ReactNode;
  /** The width of the list is remembered under this. */
  splitId: string;
  renderAbove?: (shown?: File) => ReactNode;
  renderActions: (shown: File) => ReactNode;
}

/** What a queue holds, with the viewer beside it. Its buttons act on the rows that are ticked, or else on all. */
export function QueueBrowser({ count, summary, splitId, renderAbove, renderActions, ...listing }: QueueBrowserProps) {
  const { query, turnBack, turnOn } = useQueuePage(listing);
  const { items = [], skipped = 0 } = query.data ?? {};
  // The item itself is kept, so that it stays in the viewer when it leaves the queue.
  const [chosen, setChosen] = useState<Schema["Queued"]>();
  const [ticked, setTicked] = useState<string[]>([]);
  const [isBusy, setBusy] = useState(false);
  const shown = chosen ?? items[0];
  const { cause } = listing;

  // Ticks outlast their rows. Otherwise "Delete" would turn into "Delete all" under the pointer as a queue moves.
  const all: Schema["Selection"] = cause === undefined ? { select: "all" } : { select: "cause", pattern: cause };
  const batch: Batch = {
    queues: [listing.queue],
    ...(ticked.length > 0
      ? { files: { select: "positions", positions: ticked }, count: ticked.length }
      : { files: all, count }),
  };

  async function act(action: (batch: Batch) => Promise<boolean>) {
    if (isBusy) return;
    setBusy(true);
    if (await action(batch)) {
      setTicked([]);
      setChosen(undefined);
    }
    setBusy(false);
  }

  const scope = ticked.length > 0 ? formatNumber(ticked.length) : "all";
  const removal = cause === undefined ? "Delete" : "Discard";
  const list = (
    <Panel>
      <div className={styles.bar}>
        {ticked.length > 0 ? (
          <Button size="sm" onClick={() => setTicked([])}>
            Clear selection
          </Button>
        ) : (
          summary
        )}
        <div className={styles.end} aria-busy={isBusy}>
          {cause !== undefined && (
            <Button size="sm" variant="ghost" icon={RotateCcw} onClick={() => act(retry)}>
              Retry {scope}
            </Button>
          )}
          <Button size="sm" variant="ghost" icon={CornerDownRight} onClick={() => act(move)}>
            Move {scope}
          </Button>
          <Button size="sm" variant="ghost" icon={Trash2} onClick={() => act((batch) => remove(batch, removal))}>
            {removal} {scope}
          </Button>
        </div>
      </div>
      <div className={styles.scroller} key={skipped}>
        {query.error ? (
          <ErrorState error={query.error} retry={query.refetch} />
        ) : query.isPending ? (
          <Loading />
        ) : items.length === 0 ? (
          <EmptyState title={turnOn ? "None on this page" : "These have moved on"} />
        ) : (
          <QueueTable {...{ items, skipped, shown }} onShow={setChosen} checked={ticked} onCheck={setTicked} />
        )}
      </div>
      <div className={styles.footer}>
        <span className="numeric truncate">
          {items.length > 0 && `${formatNumber(skipped + 1)}–${formatNumber(skipped + items.length)}, oldest first`}
        </span>
        <div className={styles.end}>
          <IconButton size="sm" icon={RefreshCw} label="Refresh the list" onClick={() => query.refetch()} />
          <IconButton size="sm" icon={ChevronLeft} label="Previous page" disabled={!turnBack} onClick={turnBack} />
          <IconButton size="sm" icon={ChevronRight} label="Next page" disabled={!turnOn} onClick={turnOn} />
        </div>
      </div>
    </Panel>
  );
  return (
    <Panel>
      {renderAbove?.(shown?.file)}
      <Split id={splitId} label="Resize the list" side="left" initial={500} min={280} pane={list}>
        {shown && <FlowFileViewer file={shown.file} actions={renderActions(shown.file)} />}
      </Split>
    </Panel>
  );
}
