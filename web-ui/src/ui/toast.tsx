import { CircleAlert, CircleCheck, X } from "lucide-react";
import { Toast } from "radix-ui";
import { create } from "zustand";

import { Button } from "./Button";
import { Message } from "./Markdown";
import styles from "./toast.module.css";

interface Notice {
  message: string;
  isError?: boolean;
  action?: { label: string; run: () => void };
}

const MOST_SHOWN = 3;
const useNotices = create<(Notice & { id: number })[]>(() => []);
let lastId = 0;

function show(notice: Notice) {
  const others = useNotices.getState().filter(({ message }) => message !== notice.message);
  useNotices.setState([...others, { ...notice, id: ++lastId }].slice(-MOST_SHOWN), true);
}

const dismiss = (id: number) => useNotices.setState((notices) => notices.filter((notice) => notice.id !== id), true);

/** An error's message, as a sentence. */
export function messageOf(error: unknown) {
  const message = error instanceof Error ? error.message : String(error);
  return message.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());
}

export const toast = (message: string, action?: Notice["action"]) => show({ message, action });
export const toastError = (error: unknown) => show({ message: messageOf(error), isError: true });

export function Toasts() {
  return (
    <Toast.Provider>
      {useNotices().map(({ id, message, isError, action }) => (
        <Toast.Root
          key={id}
          className={styles.toast}
          type={isError ? "foreground" : "background"}
          duration={isError || action ? 9000 : 4000}
          onOpenChange={() => dismiss(id)}
        >
          {isError ? <CircleAlert color="var(--danger)" /> : <CircleCheck color="var(--success)" />}
          <Toast.Description className={styles.message}>
            <Message text={message} />
          </Toast.Description>
          {action && (
            <Toast.Action asChild altText={action.label}>
              <Button size="sm" onClick={action.run}>
                {action.label}
              </Button>
            </Toast.Action>
          )}
          <Toast.Close asChild>
            <Button variant="ghost" size="sm" icon={X} aria-label="Dismiss" className={styles.dismiss} />
          </Toast.Close>
        </Toast.Root>
      ))}
      <Toast.Viewport className={styles.viewport} />
    </Toast.Provider>
  );
}
