import { getSelection, openGroup, select, type Selected } from "../../flow";
import { overlaps, type Rect } from "../model/geometry";
import type { Box } from "../model/graph";
import { boxesIn, selectNames } from "./commands";
import { idOf, setEditing, useInteraction } from "./interaction";
import { getScene } from "./scene";

interface Modifiers {
  shiftKey: boolean;
  ctrlKey: boolean;
  metaKey: boolean;
}

const isAdding = ({ shiftKey, ctrlKey, metaKey }: Modifiers) => shiftKey || ctrlKey || metaKey;

export const isSelected = (item: Selected) => getSelection().some((other) => idOf(other) === idOf(item));

const DOUBLE_CLICK = 250;
let waiting: ReturnType<typeof setTimeout> | undefined;

export function pick(item: Selected, modifiers: Modifiers) {
  clearTimeout(waiting);
  const selection = getSelection();
  if (isAdding(modifiers)) {
    return select(isSelected(item) ? selection.filter((other) => idOf(other) !== idOf(item)) : [...selection, item]);
  }
  // The inspector would open over the box between the two halves of a double click.
  const awaitsSecond = selection.length === 0 && (item.kind === "group" || item.kind === "note");
  if (awaitsSecond) waiting = setTimeout(() => select(item), DOUBLE_CLICK);
  else return select(item);
}

/** What a double click does. */
export function enter(box: Box, canEdit: boolean) {
  clearTimeout(waiting);
  if (box.kind === "group") openGroup(box.name);
  else if (canEdit && box.kind !== "processor") setEditing(box.name);
}

let kept: string[] = [];

export function startBoxing(modifiers: Modifiers) {
  kept = isAdding(modifiers) ? boxesIn(getSelection()).map(({ name }) => name) : [];
  useInteraction.setState({ boxed: new Set(kept) });
}

export function boxIn(rect: Rect) {
  const inside = [...getScene().boxes.values()].filter((box) => overlaps(box, rect)).map(({ name }) => name);
  if (useInteraction.getState().boxed) useInteraction.setState({ boxed: new Set([...kept, ...inside]) });
}

export function endBoxing() {
  selectNames([...(useInteraction.getState().boxed ?? [])]);
  useInteraction.setState({ boxed: undefined });
}
