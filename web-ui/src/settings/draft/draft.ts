import { processorNode, shortName, type Flow, type TreeMap } from "../../flow/tree";
import { changesBetween, withChanges, withKey } from "./changes";

/** What has been typed into a processor's form, and not yet applied. */
export interface Draft {
  /** The last revision that is known to hold `original`. */
  base: number;
  original: TreeMap;
  settings: TreeMap;
}

export type Revised = Pick<Flow, "tree" | "revision" | "processors">;

/** Routes are changed on the canvas and at once, so they are no part of a draft. */
export const settingsOf = (tree: TreeMap, name: string) => withKey(processorNode(tree, name), "routes", undefined);

export const changesOf = ({ original, settings }: Draft) => changesBetween(original, settings);

export const isOvertaken = (draft: Draft, live: TreeMap) => changesBetween(draft.original, live).length > 0;

/** The same typing on top of what is live now. Nothing, if that leaves nothing to apply. */
export function rebased(draft: Draft, live: TreeMap, base: number): Draft | undefined {
  const next = { base, original: live, settings: withChanges(live, changesOf(draft)) };
  return changesOf(next).length > 0 ? next : undefined;
}

/** Moves a draft on to a newer flow, unless someone else has changed the same settings. */
export function followed(draft: Draft, name: string, flow: Revised, own: ReadonlySet<number>): Draft | undefined {
  const live = settingsOf(flow.tree, name);
  if (!isOvertaken(draft, live)) return { ...draft, base: flow.revision };
  const next = rebased(draft, live, flow.revision);
  const between = Array.from({ length: flow.revision - draft.base }, (_, index) => draft.base + index + 1);
  return !next || between.every((revision) => own.has(revision)) ? next : draft;
}

/** What a processor that has gone is called now, after a rename or a move between groups. */
export function successorOf(name: string, before: Revised, after: Revised): string | undefined {
  const settings = settingsOf(before.tree, name);
  const twins = Object.keys(after.processors).filter(
    (other) => !before.processors[other] && changesBetween(settings, settingsOf(after.tree, other)).length === 0,
  );
  return twins.find((twin) => shortName(twin) === shortName(name)) ?? twins[0];
}
