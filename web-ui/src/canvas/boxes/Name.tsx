import clsx from "clsx";
import type { KeyboardEvent } from "react";

import { shortName } from "../../flow";
import { toastError } from "../../ui";
import { focusCanvas } from "../state/camera";
import { rename } from "../state/commands";
import { setEditing, useInteraction } from "../state/interaction";
import { apart } from "./apart";
import styles from "./boxes.module.css";

type TextControl = HTMLInputElement | HTMLTextAreaElement;

export const useIsEditing = (name: string) => useInteraction(({ editing }) => editing === name);

/** For a field on a box. Leaving it saves, as do the keys that `isDone` knows, and Escape takes the typing back. */
export function inPlace(
  value: string,
  save: (typed: string) => Promise<unknown>,
  isDone: (event: KeyboardEvent) => boolean,
) {
  return {
    defaultValue: value,
    autoFocus: true,
    onBlur({ target }: { target: TextControl }) {
      setEditing();
      if (target.value !== value) save(target.value).catch(toastError);
    },
    onKeyDown(event: KeyboardEvent<TextControl>) {
      if (event.nativeEvent.isComposing || (event.key !== "Escape" && !isDone(event))) return;
      if (event.key === "Escape") event.currentTarget.value = value;
      event.preventDefault();
      focusCanvas();
    },
  };
}

export function Name({ name }: { name: string }) {
  const own = shortName(name);
  if (!useIsEditing(name)) return <span className={clsx(styles.title, "truncate")}>{own}</span>;
  return (
    <input
      aria-label={`New name for ${own}`}
      spellCheck={false}
      onFocus={(event) => event.target.select()}
      {...apart(clsx(styles.title, styles.field))}
      {...inPlace(
        own,
        (typed) => rename(name, typed),
        ({ key }) => key === "Enter",
      )}
    />
  );
}
