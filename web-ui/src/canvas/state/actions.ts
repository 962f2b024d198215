import { BetweenHorizontalStart, ClipboardPaste, Copy, CopyPlus, FolderOpen, Group, Maximize } from "lucide-react";
import { Network, Pencil, Plus, Scissors, Spline, SquareDashed, StickyNote, Trash2, Ungroup } from "lucide-react";

import { getFlow, openGroup, type Selected } from "../../flow";
import type { MenuAction, MenuItem } from "../../ui";
import type { Point } from "../model/geometry";
import { rectsOf } from "../model/graph";
import { fit } from "./camera";
import { copy, cut, duplicate, pasteFromMenu } from "./clipboard";
import { addItem, boxesIn, group, portableIn, remove, selectAll, tidy, ungroup } from "./commands";
import { setEditing } from "./interaction";
import { addAt, addToSelection, chooseTarget } from "./pickers";
import { runActions } from "./running";
import { getScene } from "./scene";

export const KEYS = {
  open: "enter",
  rename: "f2",
  connect: ">",
  duplicate: "mod+d",
  copy: "mod+c",
  cut: "mod+x",
  paste: "mod+v",
  group: "mod+g",
  ungroup: "mod+shift+g",
  delete: "delete",
  selectAll: "mod+a",
  tidy: "mod+shift+f",
  fit: "0",
  zoomIn: "+",
  zoomOut: "-",
  search: "mod+k",
};

export const fitAll = () => fit(rectsOf(getScene()));

const action = (label: string, icon: MenuAction["icon"], onSelect: () => unknown, shortcut?: string): MenuAction => ({
  label,
  icon,
  onSelect,
  shortcut,
});

/** What can be done to a selection, in sections. Menus, the inspector and the keyboard all go by this. */
export function actionsFor(selected: Selected[], canEdit: boolean): MenuAction[][] {
  const boxes = boxesIn(selected);
  const [box] = selected.length === 1 ? boxes : [];
  const open = box?.kind === "group" && action("Open", FolderOpen, () => openGroup(box.name), KEYS.open);
  if (!canEdit) return open ? [[open]] : [];
  const isPortable = portableIn(selected).length > 0;
  const leadsOn = box !== undefined && box.outlets.length > 0;
  const isOneWire = selected.length === 1 && selected[0]?.kind === "wire";
  const runnable = boxes.filter(({ kind }) => kind === "processor" || kind === "group").map(({ name }) => name);
  const sections = [
    runActions(getFlow(), runnable),
    [
      open,
      leadsOn && action("Add the next processor…", Plus, () => addToSelection()),
      leadsOn && action("Connect to…", Spline, () => chooseTarget(box), KEYS.connect),
      isOneWire && action("Insert a processor…", BetweenHorizontalStart, () => addToSelection()),
      box && action(box.kind === "note" ? "Edit" : "Rename", Pencil, () => setEditing(box.name), KEYS.rename),
    ],
    [
      isPortable && action("Duplicate", CopyPlus, duplicate, KEYS.duplicate),
      isPortable && action("Copy as YAML", Copy, () => copy(), KEYS.copy),
      isPortable && action("Cut", Scissors, cut, KEYS.cut),
      isPortable && action("Group", Group, () => group(), KEYS.group),
      boxes.some(({ kind }) => kind === "group") && action("Ungroup", Ungroup, () => ungroup(), KEYS.ungroup),
    ],
    [selected.length > 0 && { ...action("Delete", Trash2, () => remove(), KEYS.delete), danger: true }],
  ];
  return sections.map((section) => section.filter((it) => !!it)).filter((section) => section.length > 0);
}

/** What can be done at an empty place. */
export function actionsAt(point: Point, canEdit: boolean): MenuAction[][] {
  const view = [
    action("Select all", SquareDashed, selectAll, KEYS.selectAll),
    action("Fit to the window", Maximize, fitAll, KEYS.fit),
  ];
  if (!canEdit) return [view];
  const add = [
    action("Add a processor…", Plus, () => addAt(point)),
    action("Add a note", StickyNote, () => addItem("notes", { fallback: point })),
    action("Paste", ClipboardPaste, () => pasteFromMenu(point), KEYS.paste),
  ];
  return [add, [...view, action("Tidy the layout", Network, tidy, KEYS.tidy)]];
}

/** A closing menu hands the focus back, so each action waits for that before it takes the focus itself. */
export const asMenu = (sections: MenuAction[][]): MenuItem[] =>
  sections.flatMap((section) => [
    ...section.map((it) => ({ ...it, onSelect: () => requestAnimationFrame(() => setTimeout(it.onSelect)) })),
    "separator" as const,
  ]);
