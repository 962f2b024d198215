import { memo } from "react";

import type { Schema } from "../../api";
import { Badge, formatBytes, Message, Row, Table, type Tone } from "../../ui";
import { Excerpt, Relationship, Time } from "../cells";
import styles from "../lists.module.css";
import { PickableRow } from "../PickableRow";
import { causeOf, fileOf, relationshipsOf } from "./describe";
import own from "./history.module.css";

type Event = Schema["HistoryEvent"];

const KINDS: Record<Event["kind"], [label: string, tone?: Tone]> = {
  received: ["Received", "accent"],
  processed: ["Processed"],
  delivered: ["Delivered", "success"],
  failed: ["Failed", "danger"],
  expired: ["Expired", "warning"],
  moved: ["Moved", "warning"],
  deleted: ["Deleted", "warning"],
};

const Cells = memo(function Cells({ event }: { event: Event }) {
  const [label, tone] = KINDS[event.kind];
  const [file, cause] = [fileOf(event), causeOf(event)];
  return (
    <>
      <td>
        <Time at={event.at} />
      </td>
      <td>{event.processor}</td>
      <td>
        <Badge tone={tone}>{label}</Badge>
      </td>
      <td>
        <Row gap={1}>
          {relationshipsOf(event).map((name) => (
            <Relationship key={name} name={name} />
          ))}
        </Row>
      </td>
      <td className="numeric muted">{file && formatBytes(file.size)}</td>
      <td className="truncate">
        {cause ? (
          <span className={own.cause}>
            <Message text={cause} />
          </span>
        ) : (
          file && <Excerpt file={file} />
        )}
      </td>
    </>
  );
});

export function EventTable({
  events,
  chosen,
  onChoose,
}: {
  events: Event[];
  chosen?: string;
  onChoose: (id: string) => void;
}) {
  const tabStop = events.find(({ id }) => id === chosen) ?? events[0];
  return (
    <Table label="Events" className={styles.dense}>
      <thead>
        <tr>
          <th>Time</th>
          <th>Processor</th>
          <th>Event</th>
          <th>Relationship</th>
          <th className="numeric">Size</th>
          <th>Content or cause</th>
        </tr>
      </thead>
      <tbody>
        {events.map((event) => (
          <PickableRow
            key={event.id}
            isPicked={event.id === chosen}
            isTabStop={event === tabStop}
            onPick={() => onChoose(event.id)}
          >
            <Cells event={event} />
          </PickableRow>
        ))}
      </tbody>
    </Table>
  );
}
