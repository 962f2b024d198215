import { useEffect, useRef } from "react";

import { useSession } from "../api";
import { getOpenGroup, getSelection, groupOf, openGroup, select } from "../flow";
import { isInField, useShortcut, useShortcutHelp } from "../ui";
import { matchesKeys } from "../ui/keys";
import { GRID } from "./model/geometry";
import { actionsFor, fitAll, KEYS } from "./state/actions";
import { isInCanvas, panBy, zoomIn, zoomOut } from "./state/camera";
import { copy, cut, paste } from "./state/clipboard";
import { boxesIn, selectAll, tidy } from "./state/commands";
import { nudge } from "./state/dragging";
import { useInteraction } from "./state/interaction";
import { addToSelection, openSearch } from "./state/pickers";

interface Binding {
  keys: string;
  label: string;
  /** With none, it is only listed here. */
  run?: (canEdit: boolean) => unknown;
}

const onSelection = (keys: string) => (canEdit: boolean) =>
  actionsFor(getSelection(), canEdit)
    .flat()
    .find(({ shortcut }) => shortcut === keys)
    ?.onSelect();

const selectionKey = (keys: string, label: string): Binding => ({ keys, label, run: onSelection(keys) });

function stepOut() {
  const name = getOpenGroup();
  if (getSelection().length > 0) return select(null);
  return name && openGroup(groupOf(name));
}

const LOOKING: Binding[] = [
  { keys: "mod+f", label: "Search the flow", run: openSearch },
  { keys: "/", label: "Search the flow", run: openSearch },
  { keys: KEYS.fit, label: "Fit to the window", run: fitAll },
  { keys: KEYS.zoomIn, label: "Zoom in", run: zoomIn },
  { keys: "=", label: "Zoom in", run: zoomIn },
  { keys: KEYS.zoomOut, label: "Zoom out", run: zoomOut },
  { keys: "space+drag", label: "Pan" },
  { keys: "mod+scroll", label: "Zoom" },
  { keys: "shift+click", label: "Add to the selection" },
  { keys: KEYS.selectAll, label: "Select all", run: selectAll },
  { keys: KEYS.open, label: "Select, then open a group" },
  { keys: "escape", label: "Deselect, then leave a group", run: stepOut },
];

const EDITING: Binding[] = [
  { keys: "a–Z", label: "Add a processor" },
  selectionKey(KEYS.connect, "Connect to…"),
  selectionKey(KEYS.rename, "Rename"),
  { keys: "arrows", label: "Move (further with Shift)" },
  selectionKey(KEYS.duplicate, "Duplicate"),
  { keys: KEYS.copy, label: "Copy as YAML" },
  { keys: KEYS.cut, label: "Cut" },
  { keys: KEYS.paste, label: "Paste YAML" },
  selectionKey(KEYS.group, "Group"),
  selectionKey(KEYS.ungroup, "Ungroup"),
  selectionKey(KEYS.delete, "Delete"),
  { keys: "backspace", label: "Delete", run: onSelection(KEYS.delete) },
  { keys: KEYS.tidy, label: "Tidy the layout", run: tidy },
];

const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

function commandFor(event: KeyboardEvent, canEdit: boolean): (() => unknown) | undefined {
  const bound = [...LOOKING, ...(canEdit ? EDITING : [])].find(({ keys, run }) => run && matchesKeys(event, keys));
  if (bound) return () => bound.run?.(canEdit);
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const [across, down] = ARROWS[event.key] ?? [];
  if (across !== undefined && down !== undefined) {
    const step = GRID * (event.shiftKey ? 4 : 1);
    const isMoving = canEdit && boxesIn(getSelection()).length > 0;
    return () => (isMoving ? nudge(across * step, down * step) : panBy(-across * step * 4, -down * step * 4));
  }
  if (event.key === "Enter" && !(event.target instanceof Element && event.target.closest("button, a"))) {
    return () => onSelection(KEYS.open)(canEdit);
  }
  if (canEdit && /^\p{L}$/u.test(event.key)) {
    // Quick typing can get here before the palette has the focus.
    const { picker } = useInteraction.getState();
    return () => addToSelection((picker?.kind === "palette" ? picker.query : "") + event.key);
  }
}

function Listed({ keys, label, group }: Binding & { group: string }) {
  useShortcutHelp({ keys, label, group });
  return null;
}

/** The canvas takes keys and the clipboard only while it has the user's attention, so Delete in a panel is harmless. */
export function Shortcuts() {
  const { canEdit } = useSession();
  const isInPanel = useRef(false);
  useShortcut({ keys: KEYS.search, label: "Search the flow", group: "Canvas", inFields: true }, openSearch);

  useEffect(() => {
    const ended = new AbortController();
    const on = <K extends keyof DocumentEventMap>(type: K, listener: (event: DocumentEventMap[K]) => unknown) =>
      document.addEventListener(type, listener, { signal: ended.signal });
    const isOurs = (event: Event) => {
      const focused = document.activeElement;
      if (event.defaultPrevented || isInField(event)) return false;
      const isElsewhere = isInPanel.current && getSelection().length > 0;
      return isInCanvas(focused) || (focused === document.body && !isElsewhere) || !!focused?.closest("header");
    };
    const onClipboard = (type: "copy" | "cut" | "paste", run: (text: string) => unknown) =>
      on(type, (event) => {
        if (!canEdit || !isOurs(event) || (type !== "paste" && String(document.getSelection()))) return;
        event.preventDefault();
        run(event.clipboardData?.getData("text/plain") ?? "");
      });

    on("pointerdown", ({ target }) => {
      isInPanel.current = target instanceof Element && !isInCanvas(target) && target.closest("main") !== null;
    });
    on("keydown", (event) => {
      const command = isOurs(event) && commandFor(event, canEdit);
      if (!command) return;
      event.preventDefault();
      command();
    });
    onClipboard("copy", () => copy());
    onClipboard("cut", cut);
    onClipboard("paste", (text) => text.trim() && paste(text));
    return () => ended.abort();
  }, [canEdit]);

  return [
    ...LOOKING.map((binding) => <Listed key={binding.keys} group="Canvas" {...binding} />),
    ...(canEdit ? EDITING : []).map((binding) => <Listed key={binding.keys} group="Editing" {...binding} />),
  ];
}
