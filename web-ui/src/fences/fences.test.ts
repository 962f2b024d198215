import type { Geometry } from "geojson";
import { expect, test } from "vitest";

import { blamedBy, changesBetween, fencesOf, rebased, type Fence } from "./fences";
import { geometryOf, heldByAny, kindOf, partsOf, pickAt, shapeOf, type Place } from "./shapes";
import { createDrawing, type Drawing } from "./store";
import { boundsOfMost } from "./view";

const ring = (n: number) => [
  [-n, -n],
  [n, -n],
  [n, n],
  [-n, n],
  [-n, -n],
];
const holed: Geometry = { type: "Polygon", coordinates: [ring(2), ring(1)] };
const point: Geometry = { type: "Point", coordinates: [-123, 49] };
const line: Geometry = {
  type: "LineString",
  coordinates: [
    [-123, 49],
    [-122, 49],
  ],
};
const shape = (geometry: Geometry, metres?: number) => shapeOf(partsOf(geometry), metres);
const named = (...names: string[]) =>
  fencesOf(names.map((name, key) => ({ key, name, metres: 10, geometry: point, properties: {} })));

test.each<[Geometry, number | undefined, string]>([
  [holed, 5, "Polygon"],
  [{ type: "MultiPolygon", coordinates: [[ring(1)], [ring(2)]] }, undefined, "Polygon"],
  [point, 5, "Circle"],
  [point, undefined, "Point"],
  [line, 5, "Corridor"],
  [{ type: "GeometryCollection", geometries: [point, line, holed] }, 5, "Mixed"],
])("a geometry comes apart and together again (%#)", (geometry, metres, kind) => {
  expect([geometryOf(partsOf(geometry)), kindOf(shape(geometry, metres))]).toEqual([geometry, kind]);
});

// At 49° N, 0.01° is 731.7 m to the east and 1,112.1 m to the north.
test.each<[Geometry, number | undefined, Place, boolean]>([
  [holed, undefined, [1.5, 0], true],
  [holed, undefined, [0, 0], false],
  [point, 732.5, [-122.99, 49], true],
  [point, 731, [-122.99, 49], false],
  [line, 1113, [-122.5, 49.01], true],
  [line, 1111, [-122.5, 49.01], false],
  [line, 1000, [-121.99, 49.008], false],
])("a shape holds what the processor would (%#)", (geometry, metres, place, expected) => {
  expect(heldByAny([shape(geometry, metres)], [[170, 0], place, [-170, 0]])).toEqual([false, expected, false]);
});

test("a click picks the smallest fence", () => {
  const [large, small] = [shape(point, 500), shape(point, 50)];
  expect(pickAt([large, small], [-123, 49], 1)).toBe(small);
});

test("the map opens on most of the fixes, and not on a stray", () => {
  expect(boundsOfMost([[0, 0], ...Array.from({ length: 60 }, (): Place => [-123, 49])])).toEqual([-123, 49, -123, 49]);
});

function after(original: Fence[], act: (drawing: Drawing) => unknown) {
  const drawing = createDrawing(original);
  drawing.choose(1);
  act(drawing);
  return drawing.getState().fences;
}

test.each<[string, (drawing: Drawing) => unknown, object[], number[]]>([
  ["a rename", (it) => it.rename("007"), [{ key: 1, name: "007" }], []],
  ["a new radius", (it) => it.resize(25), [{ key: 1, metres: 25 }], []],
  ["a new shape", (it) => it.add(shape(holed, 5)), [{ name: "Fence 2", geometry: holed }], []],
  ["a deletion", (it) => it.remove(), [], [1]],
  ["typing, undone at once", (it) => [it.rename("x"), it.rename("xy"), it.undo()], [], []],
  ["a name typed back", (it) => [it.rename("x"), it.rename("b")], [], []],
  ["a redo", (it) => [it.remove(), it.undo(), it.redo()], [], [1]],
])("only what differs is sent: %s", (_, act, changes, deleted) => {
  const original = named("Fence 1", "b");
  expect(changesBetween(original, after(original, act))).toEqual({ changes, deleted });
});

test.each<[(drawing: Drawing) => unknown, string[], object[], number[]]>([
  [(it) => it.resize(25), ["new", "a", "b"], [{ key: 2, metres: 25 }], []],
  [(it) => it.remove(), ["b", "a"], [], [0]],
  [(it) => it.rename("c"), ["a"], [{ name: "c", metres: 10, geometry: point }], []],
  [(it) => it.add(shape(holed)), ["b"], [{ name: "Fence 1", geometry: holed }], []],
])("changes carry over to a file that someone else saved (%#)", (act, names, changes, deleted) => {
  const [original, theirs] = [named("a", "b"), named(...names)];
  expect(changesBetween(theirs, rebased(original, after(original, act), theirs))).toEqual({ changes, deleted });
});

test("a refusal points to the fence that it names", () => {
  const messages = ["feature 2 (`b (`x`)`): a ring needs at least three corners", "there is no polygon"];
  expect(messages.map((message) => blamedBy(message, named("a", "b (`x`)"))?.key)).toEqual([1, undefined]);
});
