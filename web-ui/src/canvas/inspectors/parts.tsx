import { useState, type ComponentProps, type ReactNode } from "react";

import { useSession } from "../../api";
import type { Selected } from "../../flow";
import { Button, Field, Input, Kbd, Message, messageOf, Textarea } from "../../ui";
import { actionsFor } from "../state/actions";
import styles from "./inspectors.module.css";

export const Body = (props: ComponentProps<"div">) => <div tabIndex={0} className={styles.body} {...props} />;

export function Part({ title, aside, children }: { title?: string; aside?: ReactNode; children: ReactNode }) {
  return (
    <section className={styles.part}>
      {title && (
        <div className={styles.heading}>
          <h3>{title}</h3>
          {aside}
        </div>
      )}
      {children}
    </section>
  );
}

export function Figures({ figures }: { figures: Record<string, string> }) {
  return (
    <dl className={styles.figures}>
      {Object.entries(figures).map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd className="truncate">{value}</dd>
        </div>
      ))}
    </dl>
  );
}

interface SavedFieldProps {
  label: string;
  /** The label is only for screen readers. */
  isBare?: boolean;
  value: string;
  /** It may throw a refusal, which is shown under the field. */
  save: (typed: string) => Promise<unknown>;
  placeholder?: string;
  help?: string;
  rows?: number;
}

/** Saves on Enter and on leaving. Others' changes show in it, except while it is being typed in. */
export function SavedField({ label, isBare, value, save, placeholder, help, rows }: SavedFieldProps) {
  const { canEdit } = useSession();
  const [typed, setTyped] = useState<string>();
  const [refusal, setRefusal] = useState<unknown>();
  const [sent, setSent] = useState<string>();

  async function finish() {
    if (typed === undefined || typed === sent) return;
    setSent(typed);
    try {
      if (typed !== value) await save(typed);
      setTyped((now) => (now === typed ? undefined : now));
    } catch (error) {
      setRefusal(error);
    }
  }

  const control = {
    value: typed ?? value,
    placeholder,
    readOnly: !canEdit,
    onBlur: finish,
    onChange({ target }: { target: { value: string } }) {
      setTyped(target.value);
      setSent(undefined);
      setRefusal(undefined);
    },
  };
  return (
    <Field
      label={label}
      help={help}
      className={isBare ? styles.bare : undefined}
      error={refusal !== undefined && <Message text={messageOf(refusal)} />}
    >
      {rows ? (
        <Textarea rows={rows} {...control} />
      ) : (
        <Input {...control} onKeyDown={({ key }) => key === "Enter" && finish()} />
      )}
    </Field>
  );
}

/** Everything that can be done to a selection, as a list of buttons. */
export function Actions({ items, without = [] }: { items: Selected[]; without?: string[] }) {
  const actions = actionsFor(items, useSession().canEdit)
    .flat()
    .filter(({ label }) => !without.includes(label));
  if (actions.length === 0) return null;
  return (
    <div className={styles.actions}>
      {actions.map(({ label, icon, shortcut, danger, onSelect }) => (
        <Button
          key={label}
          variant="ghost"
          icon={icon}
          className={danger ? styles.danger : undefined}
          onClick={() => onSelect()}
        >
          {label}
          <span aria-hidden>{shortcut && <Kbd keys={shortcut} />}</span>
        </Button>
      ))}
    </div>
  );
}
