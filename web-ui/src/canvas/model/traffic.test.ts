import { expect, test } from "vitest";

import type { Schema } from "../../api";
import { sceneOf } from "./fixtures";
import { fillOf, groupTraffic, pressureOf, wireTraffic } from "./traffic";

const queue = (to: string, count: number, bytes = 0): Schema["QueueView"] => ({
  ...{ id: 0, kind: "connection", from: "a", to },
  ...{ count, bytes, max_count: 100, max_bytes: 1000 },
});

test.each([
  [10, 0, "low"],
  [60, 0, "high"],
  [120, 0, "full"],
  [1, 1000, "full"],
])("a queue of %i FlowFiles and %i bytes is %s", (count, bytes, pressure) => {
  expect(pressureOf(fillOf(queue("b", count, bytes)))).toBe(pressure);
});

test("a wire into a port that fans out counts what is sent once, and every queue", () => {
  const { links } = sceneOf({
    processors: { a: { routes: { success: "g" } } },
    groups: { g: { inputs: { in: ["b", "c"] }, processors: { b: {}, c: {} } } },
  });
  const sent = { success: { rate: 2, total: 50 } };
  const queues = [queue("g/b", 10), queue("g/c", 30), queue("gone", 5)];
  const figures = {
    processors: new Map([["a", { taken: { rate: 0, total: 0 }, sent, held: 0, dead_letters: 0, running_once: false }]]),
    connections: new Map(queues.map((it) => [`a//${it.to}`, it])),
    queues,
  };
  expect(wireTraffic(links[0]!.wire, figures)).toEqual({ rate: 2, total: 50, count: 40, fill: 0.3 });
  expect(["g", ""].map((group) => groupTraffic(group, figures).queued)).toEqual([40, 45]);
});
