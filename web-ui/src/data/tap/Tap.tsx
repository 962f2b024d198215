import { Pause, Play, Radio } from "lucide-react";
import { memo, useState } from "react";

import { control, useFlow, type Connection } from "../../flow";
import {
  Button,
  EmptyState,
  ErrorState,
  formatBytes,
  formatCount,
  Loading,
  Message,
  Panel,
  Split,
  StateDot,
  Table,
} from "../../ui";
import { Excerpt, Relationship, Time } from "../cells";
import FlowFileViewer from "../FlowFileViewer";
import styles from "../lists.module.css";
import { PickableRow } from "../PickableRow";
import SaveCaseButton from "../SaveCaseButton";
import type { TapRow } from "./rows";
import { useTap } from "./useTap";

const Cells = memo(function Cells({ row: { at, relationship, file } }: { row: TapRow }) {
  return (
    <>
      <td>
        <Time at={at} />
      </td>
      <td>
        <Relationship name={relationship} />
      </td>
      <td className="numeric muted">{formatBytes(file.size)}</td>
      <td className="truncate">
        <Excerpt file={file} />
      </td>
    </>
  );
});

function Quiet({ from }: { from: string }) {
  const isStopped = useFlow((flow) => flow.processors[from]?.state === "stopped");
  const run = isStopped && (
    <Button icon={Play} onClick={() => control("once", [from])}>
      Run it once
    </Button>
  );
  return (
    <EmptyState icon={Radio} title="Nothing has passed lately" action={run}>
      <Message text={isStopped ? `\`${from}\` is stopped.` : `FlowFiles appear here as \`${from}\` sends them.`} />
    </EmptyState>
  );
}

export function Tap({ connection }: { connection: Connection }) {
  const live = useTap(connection);
  const [paused, setPaused] = useState<{ rows: TapRow[]; shown?: TapRow }>();
  const rows = paused?.rows ?? live.rows;
  const shown = paused?.shown ?? rows[0];
  if (!shown && live.refusal) return <ErrorState title="This wire cannot be tapped" error={live.refusal} />;
  if (!shown) return live.isLoading ? <Loading /> : <Quiet from={connection.from} />;

  const skipped = rows.reduce((sum, row) => sum + row.skipped, 0);
  const isLost = live.state === "closed";
  const list = (
    <Panel>
      <div className={styles.bar}>
        <StateDot decorative state={paused ? "stopped" : isLost ? "retrying" : "running"} />
        <strong>{paused ? "Paused" : isLost ? "Reconnecting" : "Live"}</strong>
        {skipped > 0 && (
          <span className="muted numeric">A sample: {formatCount(skipped)} more passed between these</span>
        )}
        <div className={styles.end}>
          <Button
            size="sm"
            variant={paused ? "default" : "ghost"}
            icon={paused ? Play : Pause}
            onClick={() => setPaused(paused ? undefined : { rows })}
          >
            {paused ? "Resume" : "Pause"}
          </Button>
        </div>
      </div>
      <div className={styles.scroller}>
        <Table label="FlowFiles on this wire" className={styles.dense}>
          <thead>
            <tr>
              <th>Time</th>
              <th>Relationship</th>
              <th className="numeric">Size</th>
              <th>Content</th>
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => {
              const pick = () => setPaused({ rows, shown: row });
              // The rows stop at the press, or the release would land on another.
              return (
                <PickableRow
                  key={row.file.handle}
                  isPicked={row === shown}
                  isTabStop={row === shown}
                  onPick={pick}
                  onPointerDown={pick}
                  onFocus={pick}
                >
                  <Cells row={row} />
                </PickableRow>
              );
            })}
          </tbody>
        </Table>
      </div>
    </Panel>
  );
  const hold = () => setPaused({ rows, shown });
  return (
    <Split id="wire-list" label="Resize the list" side="left" initial={500} min={280} pane={list}>
      <Panel onPointerDownCapture={hold} onFocusCapture={hold}>
        <FlowFileViewer file={shown.file} actions={<SaveCaseButton processor={connection.to} file={shown.file} />} />
      </Panel>
    </Split>
  );
}
