import type { Schema } from "../../api";

export type TapRow = Schema["Tapped"];

export const MOST_ROWS = 100;

/** Both lists are newest first. The history's rows fill up what the tap has seen, and repeat none of it. */
export function withHistory(seen: TapRow[], events: Schema["HistoryEvent"][], relationships: string[]): TapRow[] {
  const uuids = new Set(seen.map(({ file }) => file.uuid));
  const tapStart = seen.at(-1)?.at ?? Infinity;
  const earlier = events
    .filter(({ at }) => at <= tapStart)
    .flatMap(({ at, outputs }) => outputs.map((output) => ({ ...output, at, skipped: 0 })).reverse())
    .filter(({ relationship, file }) => relationships.includes(relationship) && !uuids.has(file.uuid));
  return [...seen, ...earlier].slice(0, MOST_ROWS);
}
