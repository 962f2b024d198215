import { useEffect, useEffectEvent } from "react";
import { create } from "zustand";

import { matchesKeys } from "./keys";

export interface ShortcutHelp {
  /** Such as `mod+shift+z`. */
  keys: string;
  label: string;
  /** Its heading on the sheet of shortcuts. */
  group: string;
}

export interface Shortcut extends ShortcutHelp {
  /** It also works while a text field has the focus. */
  inFields?: boolean;
  enabled?: boolean;
}

/** The shortcuts of what is on the screen now. */
export const useShortcutList = create<ShortcutHelp[]>(() => []);

export const isInField = (event: Event) =>
  event.target instanceof Element &&
  event.target.closest("input:not([type=checkbox], [type=radio]), textarea, select, [role=textbox]") !== null;

const isInOverlay = (event: Event) =>
  event.target instanceof Element && event.target.closest("[role=dialog], [role=alertdialog], [role=menu]") !== null;

/** Lists keys or gestures that are handled elsewhere on the sheet of shortcuts. */
export function useShortcutHelp({ keys, label, group }: ShortcutHelp) {
  useEffect(() => {
    const entry = { keys, label, group };
    useShortcutList.setState((list) => [...list, entry], true);
    return () => useShortcutList.setState((list) => list.filter((other) => other !== entry), true);
  }, [keys, label, group]);
}

/** Handles keys anywhere but in dialogs and menus, and lists them on the sheet of shortcuts. */
export function useShortcut(shortcut: Shortcut, run: (event: KeyboardEvent) => void) {
  useShortcutHelp(shortcut);
  const onKeyDown = useEffectEvent((event: KeyboardEvent) => {
    if (shortcut.enabled === false || event.defaultPrevented || !matchesKeys(event, shortcut.keys)) return;
    if (isInOverlay(event) || (isInField(event) && !shortcut.inFields)) return;
    event.preventDefault();
    run(event);
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKeyDown(event);
    window.addEventListener("keydown", listener);
    return () => window.removeEventListener("keydown", listener);
  }, []);
}
