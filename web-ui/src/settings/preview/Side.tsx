import type { ReactNode } from "react";

import styles from "./preview.module.css";

/** One half of the dock. */
export function Side(props: {
  title: string;
  about?: ReactNode;
  actions?: ReactNode;
  isStale?: boolean;
  children: ReactNode;
}) {
  return (
    <section aria-label={props.title} className={styles.side}>
      <div className={styles.header}>
        <h2>{props.title}</h2>
        <div className={styles.about}>{props.about}</div>
        {props.actions}
      </div>
      <div className={styles.body} aria-busy={props.isStale}>
        {props.children}
      </div>
    </section>
  );
}
