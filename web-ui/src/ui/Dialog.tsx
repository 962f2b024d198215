import clsx from "clsx";
import { X } from "lucide-react";
import { Dialog as Radix } from "radix-ui";
import { Fragment, useState, type ReactNode } from "react";
import { create } from "zustand";

import { Button } from "./Button";
import styles from "./Dialog.module.css";

interface DialogProps {
  title: string;
  description?: ReactNode;
  /** Without it, the dialog cannot be dismissed. */
  onClose?: () => void;
  /** Called on Enter, and by a button with `type="submit"`. */
  onSubmit?: () => void;
  /** Buttons, with the main one last. */
  footer?: ReactNode;
  size?: "sm" | "md" | "lg";
  children?: ReactNode;
}

/** It is open for as long as it is rendered. */
export function Dialog({ title, description, onClose, onSubmit, footer, size = "sm", children }: DialogProps) {
  const [opener] = useState(document.activeElement);
  return (
    <Radix.Root open onOpenChange={onClose}>
      <Radix.Portal>
        <Radix.Overlay className={styles.scrim}>
          <Radix.Content
            className={clsx(styles.dialog, styles[size])}
            {...(!description && { "aria-describedby": undefined })}
            // A stray click must not throw away what was typed into a form.
            onInteractOutside={(event) => onSubmit && event.preventDefault()}
            onCloseAutoFocus={() => opener instanceof HTMLElement && opener.focus()}
          >
            <form
              onSubmit={(event) => {
                event.preventDefault();
                event.stopPropagation();
                onSubmit?.();
              }}
            >
              <div className={styles.header}>
                <Radix.Title className={styles.title}>{title}</Radix.Title>
                {description && (
                  <Radix.Description asChild>
                    <div className="muted">{description}</div>
                  </Radix.Description>
                )}
              </div>
              {children && <div className={styles.body}>{children}</div>}
              {footer && <div className={styles.footer}>{footer}</div>}
            </form>
            {onClose && (
              <Button variant="ghost" icon={X} aria-label="Close" className={styles.close} onClick={onClose} />
            )}
          </Radix.Content>
        </Radix.Overlay>
      </Radix.Portal>
    </Radix.Root>
  );
}

const useQuestions = create<{ id: number; dialog: ReactNode; dismiss: () => void }[]>(() => []);
let lastId = 0;

/** Shows a dialog from outside any component, and gives its answer: `undefined` if it was dismissed. */
export function ask<T>(render: (answer: (value?: T) => void) => ReactNode): Promise<T | undefined> {
  return new Promise((resolve) => {
    const id = ++lastId;
    function answer(value?: T) {
      useQuestions.setState((open) => open.filter((question) => question.id !== id), true);
      resolve(value);
    }
    useQuestions.setState((open) => [...open, { id, dialog: render(answer), dismiss: answer }], true);
  });
}

export const dismissQuestions = () => useQuestions.getState().forEach(({ dismiss }) => dismiss());

export function Questions() {
  return useQuestions().map(({ id, dialog }) => <Fragment key={id}>{dialog}</Fragment>);
}

interface Confirmation {
  title: string;
  message?: ReactNode;
  /** The button that says yes, such as "Delete flow". */
  action: string;
  cancel?: string;
  danger?: boolean;
}

export async function confirm({ title, message, action, cancel = "Cancel", danger }: Confirmation): Promise<boolean> {
  const agreed = await ask<true>((answer) => (
    <Dialog
      title={title}
      description={message}
      onClose={() => answer()}
      footer={
        <>
          <Button onClick={() => answer()}>{cancel}</Button>
          <Button variant={danger ? "danger" : "primary"} autoFocus={!danger} onClick={() => answer(true)}>
            {action}
          </Button>
        </>
      }
    />
  ));
  return agreed ?? false;
}
