import { expect, test } from "vitest";

import { kindOf, pathOf, type Flow, type ItemKind } from "./tree";
import { wireKey, wiresOf } from "./wires";

const tree = {
  processors: {
    poll: { routes: { response: ["stops", { to: "log", max_count: "5" }], no_retry: "log", retry: "missing" } },
    sort: { type: "Put", routes: { late: "end", others: "stops/list" } },
    log: {},
  },
  groups: {
    stops: {
      inputs: { list: "split" },
      outputs: { each: ["log", "sort"] },
      processors: { split: { routes: { split: "each" } } },
      notes: { why: { text: "One each" } },
    },
    loop: { inputs: { in: "out" }, outputs: { out: "loop" }, processors: { lost: { routes: { success: "out" } } } },
  },
};
const view = (...relationships: string[]) => ({ relationships }) as Flow["processors"][string];
const processors = {
  poll: view(),
  sort: view("late", "early", "success", "failure"),
  log: view(),
  "stops/split": view(),
  "loop/lost": view(),
};
const wires = wiresOf({ tree, processors, sinks: ["Put"] });

test.each([
  ["poll", "log", "", ["poll>log:response,no_retry"]],
  ["sort", "stops/inputs/list", "", ["sort>stops/split:early"]],
  ["stops/inputs/list", "stops/split", "stops", ["poll>stops/split:response", "sort>stops/split:early"]],
  ["stops/split", "stops/outputs/each", "stops", ["stops/split>log:split", "stops/split>sort:split"]],
  ["stops/outputs/each", "log", "", ["stops/split>log:split"]],
  ["loop/lost", "loop/outputs/out", "loop", []],
])("the wire from %s to %s is drawn in %j, over %j", (from, to, group, queues) => {
  const wire = wires.get(wireKey(from, to));
  expect(wire?.group).toBe(group);
  expect(wire?.connections.map(({ from, to, relationships }) => `${from}>${to}:${relationships}`)).toEqual(queues);
});

test("a limit on one relationship covers the wire, and `end` and mistakes make no wire", () => {
  expect(wires.get(wireKey("poll", "log"))?.limits.max_count).toBe("5");
  expect([...wires.values()].filter(({ to }) => /end|missing/.test(to))).toEqual([]);
});

test.each<[string, ItemKind | undefined, string]>([
  ["poll", "processor", "processors poll"],
  ["stops", "group", "groups stops"],
  ["stops/split", "processor", "groups stops processors split"],
  ["stops/notes/why", "note", "groups stops notes why"],
  ["stops/outputs/each", "port", "groups stops outputs each"],
  ["constructor", undefined, "processors constructor"],
])("%s is a %s at %s", (name, kind, path) => {
  expect(kindOf(tree, name)).toBe(kind);
  expect(pathOf(name, kind).join(" ")).toBe(path);
});
