import clsx from "clsx";
import type { ComponentProps, ReactNode } from "react";

import styles from "./layout.module.css";

interface HeadingProps {
  title: ReactNode;
  description?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

/** A column that fills its parent: usually a `PanelHeader`, and something that scrolls. */
export function Panel({ className, ...rest }: ComponentProps<"div">) {
  return <div className={clsx(styles.panel, className)} {...rest} />;
}

export interface PanelHeaderProps {
  icon?: ReactNode;
  title?: ReactNode;
  /** After the title. */
  children?: ReactNode;
  /** At the right. */
  actions?: ReactNode;
}

export function PanelHeader({ icon, title, children, actions }: PanelHeaderProps) {
  return (
    <div className={styles.panelHeader}>
      {icon}
      {title && <h2 className="truncate">{title}</h2>}
      {children}
      <div className={styles.actions}>{actions}</div>
    </div>
  );
}

/** A centred column that scrolls, with a heading. */
export function Page({ title, description, actions, narrow, children }: HeadingProps & { narrow?: boolean }) {
  return (
    <div className={styles.scroller}>
      <div className={clsx(styles.page, narrow && styles.narrow)}>
        <div className={styles.heading}>
          <div>
            <h1>{title}</h1>
            {description && <p className="muted">{description}</p>}
          </div>
          <div className={styles.actions}>{actions}</div>
        </div>
        {children}
      </div>
    </div>
  );
}

export function Section({ title, description, actions, children }: HeadingProps) {
  return (
    <section className={styles.section}>
      <div className={styles.heading}>
        <div>
          <h2>{title}</h2>
          {description && <p className="muted">{description}</p>}
        </div>
        <div className={styles.actions}>{actions}</div>
      </div>
      {children}
    </section>
  );
}

export function Card({ padded, className, ...rest }: ComponentProps<"div"> & { padded?: boolean }) {
  return <div className={clsx(styles.card, padded && styles.padded, className)} {...rest} />;
}

type BoxProps = ComponentProps<"div"> & { /** A step of the `--space-` tokens. */ gap?: 1 | 2 | 3 | 4 | 6 };

export function Row({ gap = 2, className, style, ...rest }: BoxProps) {
  return <div className={clsx(styles.row, className)} style={{ gap: `var(--space-${gap})`, ...style }} {...rest} />;
}

export function Stack({ gap = 3, className, style, ...rest }: BoxProps) {
  return <div className={clsx(styles.stack, className)} style={{ gap: `var(--space-${gap})`, ...style }} {...rest} />;
}

/** A heading: plain, set to the right, or only for screen readers. `false` is skipped. */
type Column = string | { numeric: string } | { hidden: string } | false;

function Heading({ column }: { column: Column }) {
  if (column === false) return null;
  if (typeof column === "string") return <th>{column}</th>;
  if ("numeric" in column) return <th className="numeric">{column.numeric}</th>;
  return (
    <th>
      <span className="visually-hidden">{column.hidden}</span>
    </th>
  );
}

/**
 * Takes a plain `tbody`, and `columns` or a `thead`. A cell with the class `numeric` is set to the right, and one with
 * `truncate` takes the spare width. A row may be `aria-selected`.
 */
export function Table(props: ComponentProps<"table"> & { label: string; columns?: Column[] }) {
  const { label, columns, className, children, ...rest } = props;
  return (
    <table aria-label={label} className={clsx(styles.table, className)} {...rest}>
      {columns && (
        <thead>
          <tr>
            {columns.map((column, index) => (
              <Heading key={index} column={column} />
            ))}
          </tr>
        </thead>
      )}
      {children}
    </table>
  );
}
