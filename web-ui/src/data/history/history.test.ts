import { expect, test } from "vitest";

import type { Schema } from "../../api";
import { eventWith, fileWith } from "../fixtures";
import { summaryOf } from "./describe";
import { orderTrail } from "./trail";

// An event is its letter and then its parents' letters. In the result each `.` is a level, and `+` starts a branch.
test.each([
  ["a line", "a ba cb", "a b c"],
  ["two branches, interleaved in time", "a ba ca db ec", "a .+b .d .+c .e"],
  ["a split and its merge", "a ba ca dbc ed", "a .+b .+c d e"],
  ["a merge inside a branch", "a ba ca db eb fde", "a .+b ..+d ..+e .f .+c"],
  ["two sources", "a b ca dbc", ".+a .c .+b d"],
  ["a parent that is no longer kept", "bz cbb", "b c"],
])("%s is put in order", (_, written, expected) => {
  const events = written.split(" ").map(([id, ...parents]) => eventWith({ id, parents }));
  const steps = orderTrail(events).map((it) => ".".repeat(it.depth) + (it.startsBranch ? "+" : "") + it.event.id);
  expect(steps.join(" ")).toBe(expected);
});

test("a merge's time counts from the last that it waited for", () => {
  const events = [
    eventWith({ id: "a", at: 1 }),
    eventWith({ id: "b", at: 5 }),
    eventWith({ at: 7, parents: ["a", "b"] }),
  ];
  expect(orderTrail(events).map(({ after }) => after)).toEqual([undefined, undefined, 2]);
});

const input = fileWith({ a: "1" }, "abc");
const to = (relationship: string, file = input) => ({ relationship, file });

test.each<[string, Partial<Schema["HistoryEvent"]>]>([
  ["Passed on", { outputs: [to("success")] }],
  ["Set b · Removed a", { outputs: [to("success", fileWith({ b: "2" }, "abc"))] }],
  ["Content 3 B → 1 B", { outputs: [to("original"), to("split", fileWith({ a: "1" }, "a"))] }],
  ["Gave 40 FlowFiles", { outputs: [to("split")], output_count: 40 }],
  ["Merged into 3 B", { inputs: [input, input], outputs: [to("merged")] }],
  ["Brought in 3 B", { kind: "received", inputs: [], outputs: [to("success")] }],
  ["not JSON", { kind: "failed", outputs: [to("failure", fileWith({ "error.message": "not JSON" }))] }],
])("a step is summed up as %s", (expected, fields) => {
  expect(summaryOf(eventWith({ inputs: [input], ...fields }))).toBe(expected);
});
