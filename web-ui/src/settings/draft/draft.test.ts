import { describe, expect, test } from "vitest";

import type { TreeMap } from "../../flow/tree";
import { changesBetween, MASK, withChanges, type Change } from "./changes";
import { followed, successorOf, type Draft, type Revised } from "./draft";

describe("only what changed is written", () => {
  const check = (before: TreeMap, after: TreeMap, expected: Change[]) => {
    expect(changesBetween(before, after)).toEqual(expected);
    expect(withChanges(before, expected)).toEqual(after);
  };
  test.each<[string, TreeMap, TreeMap, Change[]]>([
    ["nothing", { a: "1", b: ["x"] }, { b: ["x"], a: "1" }, []],
    ["digits as typed", { a: "420" }, { a: "00420" }, [{ path: ["a"], value: "00420" }]],
    ["a removal", { a: "1", b: null }, { a: "1" }, [{ path: ["b"], value: undefined }]],
    ["one row of a map", { h: { a: "1", b: "2" } }, { h: { a: "1", b: "3" } }, [{ path: ["h", "b"], value: "3" }]],
    ["a list, whole", { l: ["a"] }, { l: ["a", "b"] }, [{ path: ["l"], value: ["a", "b"] }]],
    ["a map that stays, empty", { tls: { ca: "x" } }, { tls: {} }, [{ path: ["tls"], value: {} }]],
    [
      "a renamed row, in its place",
      { r: { a: "1", b: "2" } },
      { r: { c: "1", b: "2" } },
      [{ path: ["r"], value: { c: "1", b: "2" } }],
    ],
    [
      "never a masked secret",
      { s: { password: MASK } },
      { s: { user: "u", password: MASK } },
      [{ path: ["s", "user"], value: "u" }],
    ],
    [
      "a key that objects have",
      { h: { a: "1" } },
      { h: { a: "1", constructor: "2" } },
      [{ path: ["h", "constructor"], value: "2" }],
    ],
  ])("%s", (_, before, after, expected) => check(before, after, expected));
});

const view = { state: "running" as const, relationships: [], is_source: false, is_stopped: false };
const flowOf = (revision: number, processors: Record<string, TreeMap>): Revised => ({
  revision,
  tree: { processors },
  processors: Object.fromEntries(Object.keys(processors).map((name) => [name, view])),
});

describe("a draft follows the flow", () => {
  const draft: Draft = { base: 1, original: { url: "a" }, settings: { url: "mine" } };
  const both = { url: "a", rate: "2" };
  test.each<[string, TreeMap, number[], Draft | undefined]>([
    ["past a change of routes", { url: "a", routes: { response: "end" } }, [], { ...draft, base: 3 }],
    ["past this tab's own edits", both, [2, 3], { base: 3, original: both, settings: { url: "mine", rate: "2" } }],
    ["not past someone else's", both, [], draft],
    ["not where either may have made the change", both, [3], draft],
    ["and ends once it is live", { url: "mine" }, [], undefined],
  ])("%s", (_, live, own, expected) =>
    expect(followed(draft, "p", flowOf(3, { p: live }), new Set(own))).toEqual(expected),
  );
});

test.each<[string, Record<string, TreeMap>, string | undefined]>([
  ["a renamed processor", { twin: { url: "a" }, q: { url: "a" } }, "q"],
  ["no processor that was there before", { twin: { url: "a" } }, undefined],
  ["no processor with other settings", { q: { url: "b" } }, undefined],
])("a draft passes to %s", (_, after, expected) => {
  expect(successorOf("p", flowOf(1, { p: { url: "a" }, twin: { url: "a" } }), flowOf(2, after))).toBe(expected);
});
