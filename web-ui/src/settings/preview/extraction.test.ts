import { expect, test } from "vitest";

import type { Schema } from "../../api";
import type { Flow, TreeMap } from "../../flow/tree";
import type { Shape } from "../form/shapes";
import { extractionOf } from "./extraction";

const path: Shape = { kind: "text", format: "json-path", multiline: false };
const field = (name: string, shape: Shape, description = "") => ({ name, shape, description, required: false });
const TYPES = [
  {
    name: "Split",
    fields: [
      field("fields", { kind: "boolean" }, "Writes each object's top-level fields to attributes of the same name."),
    ],
  },
  {
    name: "Evaluate",
    fields: [field("attributes", { kind: "object", fields: [], others: path }), field("content", path)],
    relationships: [{ name: "matched" }, { name: "unmatched" }, { name: "failure", default: "dead_letters" }],
  },
] as Schema["ProcessorType"][];

/** The attribute, then each edit as its values. */
function check(sender: TreeMap, picked: string) {
  const tree = { processors: { from: { routes: { out: "sink" }, ...sender }, sink: {} } };
  const flow = { tree, processors: { from: {}, sink: {} }, sinks: [] } as unknown as Flow;
  const found = extractionOf(flow, TYPES, "sink", picked, ["taken"]);
  const words = (edit: object) =>
    Object.values(edit)
      .flat()
      .filter((value) => typeof value === "string");
  return found && [found.attribute, ...found.edits.map((edit) => words(edit).join(" "))];
}

const INSERTED = [
  "add fields Evaluate",
  "connect fields matched sink",
  "connect fields unmatched end",
  "connect from out fields",
  "limit from fields",
  "disconnect from sink",
];

test.each<[string, TreeMap, string, string[] | undefined]>([
  ["a split writes its items' fields", { type: "Split" }, "$.code", ["code", "set processors from fields true"]],
  ["a split that does so is left alone", { type: "Split", fields: "true" }, "$.code", ["code"]],
  ["a nested field needs a new step", { type: "Split" }, "$.a.b", ["b", ...INSERTED]],
  [
    "a map of paths gets a row",
    { type: "Evaluate" },
    "$.a.taken",
    ["taken_2", "set processors from attributes taken_2 $.a.taken"],
  ],
  ["a row that is there is used", { type: "Evaluate", attributes: { id: "$.a" } }, "$.a", ["id"]],
  ["a step that replaced the content cannot help", { type: "Evaluate", content: "$.x" }, "$.a", ["a", ...INSERTED]],
  ["nothing leads to it", { type: "Split", routes: {} }, "$.a", undefined],
])("%s", (_, sender, picked, expected) => expect(check(sender, picked)).toEqual(expected));
