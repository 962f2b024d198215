import { useEffect, useState } from "react";

import type { Schema } from "../../api";
import { Checkbox, formatBytes, formatDateTime, formatDuration, formatNumber, Table } from "../../ui";
import { Excerpt } from "../cells";
import styles from "../lists.module.css";
import { PickableRow } from "../PickableRow";

type Queued = Schema["Queued"];

interface QueueTableProps {
  items: Queued[];
  /** How many come before the first. */
  skipped: number;
  shown?: Queued;
  onShow: (item: Queued) => void;
  /** Positions. */
  checked: string[];
  onCheck: (checked: string[]) => void;
}

export function QueueTable({ items, skipped, shown, onShow, checked, onCheck }: QueueTableProps) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const shownIndex = items.findIndex(({ position }) => position === shown?.position);
  const tabStop = Math.max(shownIndex, 0);
  return (
    <Table label="Queued FlowFiles" className={styles.dense}>
      <thead>
        <tr>
          <th className={styles.check}>
            <Checkbox
              aria-label="Select all on this page"
              checked={items.every(({ position }) => checked.includes(position))}
              onChange={(all) => onCheck(all ? items.map(({ position }) => position) : [])}
            />
          </th>
          <th className="numeric">#</th>
          <th className="numeric">Waiting</th>
          <th className="numeric">Size</th>
          <th>Content</th>
        </tr>
      </thead>
      <tbody>
        {items.map((item, index) => {
          const { position, queued_at, file } = item;
          const number = formatNumber(skipped + index + 1);
          return (
            <PickableRow
              key={position}
              isPicked={index === shownIndex}
              isTabStop={index === tabStop}
              onPick={() => onShow(item)}
            >
              <td className={styles.check}>
                <Checkbox
                  aria-label={`Select number ${number}`}
                  tabIndex={index === tabStop ? 0 : -1}
                  checked={checked.includes(position)}
                  onChange={(is) => onCheck(is ? [...checked, position] : checked.filter((it) => it !== position))}
                />
              </td>
              <td className="numeric muted">{number}</td>
              <td className="numeric muted" title={`Since ${formatDateTime(queued_at)}`}>
                {now - queued_at < 1000 ? "0 s" : formatDuration(now - queued_at)}
              </td>
              <td className="numeric muted">{formatBytes(file.size)}</td>
              <td className="truncate">
                <Excerpt file={file} />
              </td>
            </PickableRow>
          );
        })}
      </tbody>
    </Table>
  );
}
