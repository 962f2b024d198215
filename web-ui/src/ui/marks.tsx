import clsx from "clsx";
import type { ComponentProps } from "react";

import { keyNames } from "./keys";
import styles from "./marks.module.css";

export type Tone = "neutral" | "accent" | "success" | "warning" | "danger";

export function Badge({ tone = "neutral", className, ...rest }: ComponentProps<"span"> & { tone?: Tone }) {
  return <span className={clsx(styles.badge, styles[tone], className)} {...rest} />;
}

export type State = "running" | "stopped" | "invalid" | "retrying" | "disabled";

export const STATE_LABELS: Record<State, string> = {
  running: "Running",
  stopped: "Stopped",
  invalid: "Invalid",
  retrying: "Retrying",
  disabled: "Disabled",
};

/** Each state has its own shape as well as its own colour. Give `decorative` when words beside it say the same. */
export function StateDot({ state, decorative }: { state: State; decorative?: boolean }) {
  const label = STATE_LABELS[state];
  const naming = decorative ? { "aria-hidden": true } : { role: "img", "aria-label": label, title: label };
  return <span className={clsx(styles.dot, styles[state])} {...naming} />;
}

export function Kbd({ keys }: { keys: string }) {
  return (
    <span className={styles.keys}>
      {keyNames(keys).map((name) => (
        <kbd key={name}>{name}</kbd>
      ))}
    </span>
  );
}

export function Spinner({ label }: { label?: string }) {
  return <span className={styles.spinner} {...(label ? { role: "status", "aria-label": label } : {})} />;
}

export function Logo({ size = 22 }: { size?: number }) {
  return <img src="./favicon.svg" alt="" width={size} height={size} />;
}
