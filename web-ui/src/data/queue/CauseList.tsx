import type { ReactNode } from "react";

import type { Schema } from "../../api";
import { Ago, Badge, formatCount, Message } from "../../ui";
import { ProcessorName } from "../ProcessorName";
import styles from "./CauseList.module.css";

export const causeKey = ({ queue, pattern }: Schema["Cause"]) => `${queue} ${pattern}`;
export const inboxKey = ({ id }: Schema["QueueView"]) => String(id);

interface CauseListProps {
  causes: Schema["Cause"][];
  inboxes: Schema["QueueView"][];
  chosen: string;
  onChoose: (key: string) => void;
}

export function CauseList({ causes, inboxes, chosen, onChoose }: CauseListProps) {
  const processors = [...new Set(causes.map(({ processor }) => processor))].sort();
  const entry = (key: string, children: ReactNode) => (
    <button
      key={key}
      type="button"
      aria-current={key === chosen}
      className={styles.entry}
      onClick={() => onChoose(key)}
    >
      {children}
    </button>
  );
  const causeEntry = (cause: Schema["Cause"]) =>
    entry(
      causeKey(cause),
      <>
        <span className={styles.words}>
          <span className={styles.pattern}>
            <Message text={(cause.count === 1 ? cause.example : cause.pattern) || "No cause was given"} />
          </span>
          <small>
            Last failed <Ago at={cause.last_at} />
          </small>
        </span>
        <Badge tone="danger">{formatCount(cause.count)}</Badge>
      </>,
    );
  return (
    <nav aria-label="Causes" className={styles.list}>
      {processors.map((name) => (
        <section key={name}>
          <h3>
            <ProcessorName name={name} />
          </h3>
          {causes.filter(({ processor }) => processor === name).map(causeEntry)}
        </section>
      ))}
      {inboxes.length > 0 && (
        <section>
          <h3 className="muted">Waiting in inboxes</h3>
          {inboxes.map((inbox) =>
            entry(
              inboxKey(inbox),
              <>
                <ProcessorName name={inbox.to} />
                <Badge>{formatCount(inbox.count)}</Badge>
              </>,
            ),
          )}
        </section>
      )}
    </nav>
  );
}
