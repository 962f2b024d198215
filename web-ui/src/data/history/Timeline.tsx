import clsx from "clsx";
import { useEffect, useRef, type CSSProperties } from "react";

import { formatDuration, Message } from "../../ui";
import { Relationship, Time } from "../cells";
import { relationshipsOf, summaryOf } from "./describe";
import styles from "./history.module.css";
import type { Step } from "./trail";

const DEEPEST_INDENT = 6;

interface TimelineProps {
  steps: Step[];
  chosen: string;
  onChoose: (id: string) => void;
}

export function Timeline({ steps, chosen, onChoose }: TimelineProps) {
  const current = useRef<HTMLButtonElement>(null);
  useEffect(() => void current.current?.scrollIntoView({ block: "nearest" }), [chosen]);
  return (
    <ol aria-label="Trail" className={styles.timeline}>
      {steps.map(({ event, depth, startsBranch, after }, index) => {
        const next = steps[index + 1];
        const goesOn = next?.depth === depth && !next.startsBranch;
        return (
          <li key={event.id} style={{ "--depth": Math.min(depth, DEEPEST_INDENT) } as CSSProperties}>
            <button
              ref={event.id === chosen ? current : undefined}
              type="button"
              aria-current={event.id === chosen && "step"}
              className={clsx(
                styles.step,
                styles[event.kind],
                startsBranch && styles.branch,
                (goesOn || (next && next.depth > depth)) && styles.goesOn,
              )}
              onClick={() => onChoose(event.id)}
            >
              <span className={styles.dot} />
              <span className={styles.title}>
                <strong className="truncate">{event.processor}</strong>
                {relationshipsOf(event)
                  .slice(0, 1)
                  .map((name) => (
                    <Relationship key={name} name={name} />
                  ))}
                <small className="numeric">
                  {after === undefined ? <Time at={event.at} /> : `+${formatDuration(after)}`}
                </small>
              </span>
              <span className={styles.summary}>
                <Message text={summaryOf(event)} />
              </span>
            </button>
          </li>
        );
      })}
    </ol>
  );
}
