import type { Geometry } from "geojson";

import type { Schema } from "../api";
import { geometryOf, partsOf, shapeOf, type Shape } from "./shapes";

/** One feature. Those that share a name are one fence to the processor. */
export interface Fence extends Shape {
  /** The server's, or below zero for one that was drawn here. */
  key: number;
  name: string;
  properties: Record<string, string>;
}

export const fencesOf = (features: Schema["FenceFeature"][]): Fence[] =>
  features.map(({ geometry, metres, ...rest }) => ({
    ...rest,
    ...shapeOf(partsOf(geometry as Geometry), metres ?? undefined),
  }));

export function newFence(all: Fence[], shape: Shape): Fence {
  const names = new Set(all.map(({ name }) => name));
  let number = 1;
  while (names.has(`Fence ${number}`)) number++;
  const key = all.reduce((least, { key }) => Math.min(least, key), 0) - 1;
  return { ...shape, key, name: `Fence ${number}`, properties: {} };
}

const byKey = (fences: Fence[]) => new Map(fences.map((fence) => [fence.key, fence]));

/** Only what differs, so that the server leaves the rest as it is written. */
export function changesBetween(before: Fence[], after: Fence[]) {
  const [old, kept] = [byKey(before), byKey(after)];
  const changes = after.flatMap((fence): Schema["FenceChange"][] => {
    const was = old.get(fence.key);
    if (was === fence) return [];
    const differences = {
      ...(fence.name !== was?.name && { name: fence.name }),
      ...(fence.metres !== was?.metres && { metres: fence.metres }),
      ...(fence.parts !== was?.parts && { geometry: geometryOf(fence.parts) }),
    };
    return Object.keys(differences).length > 0 ? [{ ...(was && { key: was.key }), ...differences }] : [];
  });
  return { changes, deleted: before.map(({ key }) => key).filter((key) => !kept.has(key)) };
}

/** A name, and which of the features with that name it is. It outlasts a change to the file, as a key does not. */
function identities(fences: Fence[]) {
  const counts = new Map<string, number>();
  return fences.map((fence): [string, Fence] => {
    const nth = (counts.get(fence.name) ?? 0) + 1;
    counts.set(fence.name, nth);
    return [`${nth} ${fence.name}`, fence];
  });
}

/** What was done to `before` to make `mine`, done to `theirs`. A changed fence that they removed is put back. */
export function rebased(before: Fence[], mine: Fence[], theirs: Fence[]): Fence[] {
  const [old, own] = [new Map(identities(before)), byKey(mine)];
  const placed = new Set<Fence>();
  const merged = identities(theirs).flatMap(([identity, their]) => {
    const was = old.get(identity);
    const my = was && own.get(was.key);
    if (!was || !my) return was ? [] : [their];
    placed.add(my);
    const pick = <K extends keyof Fence>(field: K) => (my[field] === was[field] ? their : my)[field];
    return my === was ? [their] : [{ ...their, name: pick("name"), ...shapeOf(pick("parts"), pick("metres")) }];
  });
  const untouched = new Set(before);
  const rest = mine.filter((fence) => !placed.has(fence) && !untouched.has(fence));
  return [...merged, ...rest.map((fence, index) => ({ ...fence, key: -1 - index }))];
}

/** The fence that one of the server's messages names, as in "feature 3 (`Depot`): …". */
export function blamedBy(message: string, fences: Fence[]) {
  const name = /^feature \d+ \(`(.*?)`\): /.exec(message)?.[1];
  return fences.findLast((fence) => [...fence.name].slice(0, 80).join("") === name);
}
