import { create } from "zustand";

import { useSelectionStore, wireKey, type Selected, type Wire } from "../../flow";
import type { Point } from "../model/geometry";
import type { Destination } from "../model/gestures";
import type { Origin } from "../model/graph";
import type { Detail } from "../model/viewport";

/** A wire that is being drawn, with one end in the hand. */
export type Pull =
  | { held: "to"; from: string; /** Unless they are still to be chosen. */ relationships?: string[]; replaces?: Wire }
  | { held: "from"; replaces: Wire };

/** `anchor` is a point in the window. */
export type Picker =
  | {
      kind: "palette";
      anchor: Point;
      query: string;
      where: Destination;
      /** What it is to follow, and whether it must. */
      after?: string;
      isBound: boolean;
    }
  | { kind: "relationships"; anchor: Point; origin: Origin; to: string }
  | { kind: "target"; anchor: Point; from: string }
  | { kind: "search"; anchor: Point };

interface Interaction {
  detail: Detail;
  picker?: Picker;
  /** The box whose name, or the note whose text, is being typed. */
  editing?: string;
  pull?: Pull & { hand: Point; /** The box under the hand. */ over?: string; /** Where it would join. */ end?: string };
  /** The wire that a processor is held over. */
  litWire?: string;
  /** What the rectangle that is being dragged would select. */
  boxed?: ReadonlySet<string>;
}

/** What is going on between the user and the canvas. None of it is saved. */
export const useInteraction = create<Interaction>(() => ({ detail: "full" }));

export const openPicker = (picker: Picker) => useInteraction.setState({ picker });
export const closePicker = () => useInteraction.setState({ picker: undefined });
export const setEditing = (editing?: string) => useInteraction.setState({ editing });
export const useDetail = () => useInteraction((state) => state.detail);

export function lightWire(litWire?: string) {
  if (useInteraction.getState().litWire !== litWire) useInteraction.setState({ litWire });
}

export const idOf = (item: Selected) => (item.kind === "wire" ? wireKey(item.from, item.to) : item.name);

const idSets = new WeakMap<Selected[], Set<string>>();

function idsOf(items: Selected[]) {
  if (!idSets.has(items)) idSets.set(items, new Set(items.map(idOf)));
  return idSets.get(items)!;
}

export function useIsSelected(id: string) {
  const isSelected = useSelectionStore(({ items }) => idsOf(items).has(id));
  return useInteraction(({ boxed }) => boxed?.has(id)) ?? isSelected;
}

export const useIsSelectedAlone = (id: string) =>
  useSelectionStore(({ items }) => items.length === 1 && idsOf(items).has(id));
