import { expect, test } from "vitest";

import type { TreeMap } from "../../flow/tree";
import { graphIn } from "./fixtures";
import { endLabel } from "./graph";
import { headlineOf, scheduleOf } from "./headline";

test.each<[string, TreeMap, string[]]>([
  ["results, but no mishaps", { type: "InvokeHTTP" }, ["response"]],
  ["each result", { type: "Route" }, ["matched", "unmatched"]],
  ["none that ends", { type: "Route", routes: { unmatched: "end" } }, ["matched"]],
  ["none that `others` covers", { type: "Route", routes: { others: "end" } }, []],
  [
    "one that lost its targets, despite `others`",
    { type: "Route", routes: { matched: [], others: "end" } },
    ["matched"],
  ],
  ["not a sink's success", { type: "Put" }, []],
])("stubs are shown for %s", (_, processor, relationships) => {
  const [shape] = graphIn({ processors: { processor } }).shapes;
  expect(shape?.stubs.flatMap((stub) => stub.relationships)).toEqual(relationships);
});

const grouped: TreeMap = {
  processors: { poll: { type: "Listen", routes: { success: "stops" } }, put: { type: "Put" } },
  groups: {
    stops: {
      inputs: { list: "split" },
      outputs: { each: "put", spare: [] },
      processors: { split: { routes: { success: "each" } } },
      notes: { why: "One each" },
      layout: { "inputs/list": ["16", "32"], split: ["x", "0"], "notes/why": ["1"] },
    },
  },
};

test.each([
  ["", "poll put stops", "poll>stops stops>put", []],
  [
    "stops",
    "stops/notes/why stops/inputs/list stops/split stops/outputs/each stops/outputs/spare",
    "stops/split>stops/outputs/each stops/inputs/list>stops/split",
    ["stops/inputs/list"],
  ],
])("the group %j is drawn as %s", (group, boxes, wires, pins) => {
  const { shapes, links, pinned } = graphIn(grouped, group);
  expect(shapes.map(({ name }) => name).join(" ")).toBe(boxes);
  expect(links.map(({ source, target }) => `${source}>${target}`).join(" ")).toBe(wires);
  expect([...pinned.keys()]).toEqual(pins);
});

test("a source has no inlet, and a group has its ports", () => {
  expect(graphIn(grouped).shapes).toMatchObject([
    { inlets: [] },
    { inlets: ["put"] },
    { inlets: ["stops/inputs/list"], stubs: [{ from: "stops/outputs/spare" }], size: 1 },
  ]);
});

test.each([
  ["stops/inputs/list", "", "stops/list"],
  ["stops/inputs/list", "stops", "list"],
  ["stops/split", "stops", "split"],
])("%s reads in %j as %s", (end, group, label) => expect(endLabel(end, group)).toBe(label));

test.each<[TreeMap, string]>([
  [{ method: "GET", url: "https://example.com/a" }, "example.com/a"],
  [{ topics: ["a", "b"], group: "g" }, "a, b"],
  [{ rules: { fast: "x", slow: "y" } }, "fast, slow"],
  [{ webhook_url: "secret", text: "two\nlines" }, "two lines"],
  [{ token: "secret" }, ""],
])("the headline of %j is %j", (settings, headline) => expect(headlineOf(settings)).toBe(headline));

test.each<[TreeMap, string | undefined]>([
  [{ schedule: "#{poll}" }, "30s"],
  [{ schedule: "#{unset}" }, "#{unset}"],
  [{ schedule: { cron: "0 * * * *" } }, "0 * * * *"],
  [{}, undefined],
])("the schedule of %j is %j", (settings, schedule) => {
  expect(scheduleOf(settings, { poll: { secret: false, source: "default", value: "30s" } })).toBe(schedule);
});
