import { expect, test } from "vitest";

import { sceneOf, wired } from "./fixtures";
import { BOX, contains, GRID, grown, overlaps } from "./geometry";
import { rectsOf } from "./graph";
import { routesOf, routeThrough } from "./routing";
import { opening, showing, visibleRect } from "./viewport";

type Layout = Parameters<typeof wired>[1];

const placesOf = (wires: string, layout?: Layout) =>
  [...sceneOf(wired(wires, layout)).boxes.values()].map(({ name, x, y }) => `${name} ${x},${y}`).join("; ");

test.each<[string, string, Layout, string]>([
  ["a chain runs down", "a>b b>c", {}, "a 0,0; b 0,128; c 0,256"],
  ["a dead end stands aside", "a>end1 a>b b>c", {}, "a 0,0; end1 288,128; b 0,128; c 0,256"],
  ["chains stand side by side", "a>b c>d", {}, "a 0,0; b 0,128; c 336,0; d 336,128"],
  ["short chains share a column", "a>b b>c d e", {}, "a 0,0; b 0,128; c 0,256; d 336,0; e 336,160"],
  ["a new box goes under its feeder", "a>b", { a: [500, 500] }, "a 500,500; b 496,624"],
  ["and beside what is there", "a>b a>c", { a: [0, 0], b: [0, 128] }, "a 0,0; b 0,128; c 288,128"],
  ["or over what it feeds", "a>b", { b: [0, 0] }, "a 0,-128; b 0,0"],
  ["or to the right", "a b", { a: [0, 64] }, "a 0,64; b 336,64"],
  ["any name will do", "constructor>toString", {}, "constructor 0,0; toString 0,128"],
])("%s", (_, wires, layout, places) => expect(placesOf(wires, layout)).toBe(places));

test.each([1, 2, 3, 4, 5, 6])(
  "random flow %i, loops and all, has every box on the grid and clear of the rest",
  (seed) => {
    let state = seed;
    const next = () => (state = (state * 48271) % 2147483647) % 40;
    const wires = Array.from({ length: 45 }, () => `p${next()}>p${next()}`).join(" ");
    const boxes = rectsOf(sceneOf(wired(wires, seed % 2 ? {} : { p1: [0, 0], p2: [320, 16] })));
    expect(boxes.filter(({ x, y }) => x % GRID !== 0 || y % GRID !== 0)).toEqual([]);
    expect(boxes.filter((box) => boxes.some((other) => other !== box && overlaps(box, other)))).toEqual([]);
  },
);

const COLUMN: Layout = { a: [0, 0], b: [0, 128], c: [0, 256] };

test.each([
  ["a>b", "a>b b>c", "120,64 120,128"],
  ["a>c", "a>b b>c a>c", "120,64 264,128 264,192 120,256"],
  ["b>b", "a>b b>c b>b", "0,160 -24,160 -24,104 24,104 24,128"],
  ["c>a", "c>a a>b b>c b>b", "0,288 -48,288 -48,-24 24,-24 24,0"],
])("the wire %s among %s passes %s", (wire, wires, points) => {
  const route = routesOf(sceneOf(wired(wires, COLUMN))).find(({ link }) => `${link.source}>${link.target}` === wire);
  expect(route?.points.map(({ x, y }) => `${x},${y}`).join(" ")).toBe(points);
});

test.each([
  ["a>b a>c a>d", [120, 408, 696], 101],
  ["b>a c>a d>a", [120, 408, 696], 91],
])("each of %s has its label on its own branch", (wires, xs, y) => {
  const labels = routesOf(sceneOf(wired(wires))).map(({ label }) => label);
  expect(labels.sort((a, b) => a.x - b.x)).toEqual(xs.map((x) => ({ x, y })));
});

test("the labels of crossing wires keep apart", () => {
  const scene = sceneOf(wired("a>d b>c", { a: [0, 0], b: [288, 0], c: [0, 128], d: [288, 128] }));
  const [first, second] = routesOf(scene).map(({ label }) => label.x);
  expect(Math.abs(first! - second!)).toBeGreaterThan(80);
});

test.each([
  [{ x: 20, y: 70 }, "a//b"],
  [{ x: 0, y: 180 }, "b//c"],
  [{ x: 200, y: 70 }, undefined],
])("a box at %j is over the wire %s", (at, id) => {
  expect(routeThrough(routesOf(sceneOf(wired("a>b b>c", COLUMN))), { ...at, ...BOX })?.link.id).toBe(id);
});

const SCREEN = { width: 1400, height: 800 };

test.each([3, 30])("a chain of %i opens readable, with its start in view", (length) => {
  const boxes = rectsOf(sceneOf(wired(Array.from({ length }, (_, index) => `p${index}>p${index + 1}`).join(" "))));
  const viewport = opening(boxes, SCREEN);
  expect(viewport.zoom).toBe(1);
  expect(contains(grown(visibleRect(viewport, SCREEN), -48), boxes[0]!)).toBe(true);
});

test.each([
  [
    { x: 300, y: 300 },
    { x: 0, y: 0 },
  ],
  [
    { x: 1300, y: 300 },
    { x: -188, y: 0 },
  ],
  [
    { x: 300, y: -100 },
    { x: 0, y: 172 },
  ],
])("showing a box at %j pans by %j", (at, pan) => {
  expect(showing({ ...at, ...BOX }, { x: 0, y: 0, zoom: 1 }, SCREEN)).toEqual({ ...pan, zoom: 1 });
});
