import type { ComponentProps, KeyboardEvent } from "react";

import styles from "./lists.module.css";

interface PickableRowProps extends ComponentProps<"tr"> {
  isPicked: boolean;
  /** One row of a table is reached by Tab, and the others by the arrow keys. */
  isTabStop: boolean;
  onPick: () => void;
}

export function PickableRow({ isPicked, isTabStop, onPick, ...rest }: PickableRowProps) {
  function press(event: KeyboardEvent<HTMLElement>) {
    const row = event.currentTarget;
    const rows: Record<string, Element | null> = {
      ArrowDown: row.nextElementSibling,
      ArrowUp: row.previousElementSibling,
      Enter: row,
    };
    const next = rows[event.key];
    if (!(next instanceof HTMLElement)) return;
    event.preventDefault();
    event.stopPropagation();
    next.focus();
    next.click();
  }
  return (
    <tr
      aria-selected={isPicked}
      tabIndex={isTabStop ? 0 : -1}
      className={styles.row}
      onClick={onPick}
      onKeyDown={press}
      {...rest}
    />
  );
}
