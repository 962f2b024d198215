import clsx from "clsx";
import { CircleAlert, CircleCheck, Info, TriangleAlert, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

import { Button } from "./Button";
import { Message } from "./Markdown";
import { Spinner, type Tone } from "./marks";
import tones from "./marks.module.css";
import styles from "./notices.module.css";
import { messageOf } from "./toast";

interface EmptyStateProps {
  icon?: LucideIcon;
  title: string;
  /** What to do next. */
  children?: ReactNode;
  /** The buttons that do it. */
  action?: ReactNode;
}

export function EmptyState({ icon: Icon, title, children, action }: EmptyStateProps) {
  return (
    <div className={styles.empty}>
      {Icon && (
        <span className={styles.emblem}>
          <Icon size={18} />
        </span>
      )}
      <strong>{title}</strong>
      {children && <div className={styles.advice}>{children}</div>}
      {action && <div className={styles.actions}>{action}</div>}
    </div>
  );
}

/** Fills a panel while its content loads. It appears only if that takes a moment. */
export function Loading() {
  return (
    <div className={clsx(styles.empty, styles.loading)}>
      <Spinner label="Loading" />
    </div>
  );
}

/** Fills a panel whose content could not be loaded. */
export function ErrorState(props: { title?: string; error: unknown; retry?: () => unknown }) {
  const { title = "This could not be loaded", error, retry } = props;
  return (
    <EmptyState icon={CircleAlert} title={title} action={retry && <Button onClick={() => retry()}>Try again</Button>}>
      <Message text={messageOf(error)} />
    </EmptyState>
  );
}

const ICONS = { neutral: Info, accent: Info, success: CircleCheck, warning: TriangleAlert, danger: CircleAlert };

interface CalloutProps {
  tone?: Tone;
  icon?: LucideIcon;
  title?: ReactNode;
  action?: ReactNode;
  /** From edge to edge, at the top of a page or panel. */
  banner?: boolean;
  className?: string;
  children?: ReactNode;
}

export function Callout({ tone = "neutral", icon, title, action, banner, className, children }: CalloutProps) {
  const Icon = icon ?? ICONS[tone];
  return (
    <div
      role={tone === "danger" ? "alert" : "status"}
      className={clsx(styles.callout, tones[tone], banner && styles.banner, className)}
    >
      <Icon />
      <div className={styles.words}>
        {title && <strong>{title} </strong>}
        {children}
      </div>
      {action && <div className={styles.actions}>{action}</div>}
    </div>
  );
}

/** Says why a request failed, if it did. */
export function ErrorCallout({ error }: { error: unknown }) {
  return error ? (
    <Callout tone="danger">
      <Message text={messageOf(error)} />
    </Callout>
  ) : null;
}
