import clsx from "clsx";
import { useMemo } from "react";

import styles from "./Diff.module.css";
import { parseDiff } from "./unifiedDiff";

const SIGNS = { same: "", added: "+", removed: "−", gap: "⋯" };

/** Shows a unified diff. */
export function Diff({ diff, label = "Changes", className }: { diff: string; label?: string; className?: string }) {
  const lines = useMemo(() => parseDiff(diff), [diff]);
  return (
    <div role="group" aria-label={label} tabIndex={0} className={clsx(styles.diff, className)}>
      {lines.map(({ kind, text, before, after }, index) => (
        <div key={index} className={clsx(styles.line, styles[kind])}>
          <span aria-hidden>{before}</span>
          <span aria-hidden>{after}</span>
          <span className={styles.sign}>{SIGNS[kind]}</span>
          <code>{text}</code>
        </div>
      ))}
    </div>
  );
}
