import { expect, test } from "vitest";

import type { TreeMap } from "../../flow/tree";
import { graphIn, sceneOf, TYPES, wired } from "./fixtures";
import { adding, canInsert, deleting, isAmbiguous, likelyOrigin, ungrouping, type Destination } from "./gestures";

const fallback = { x: 0, y: 0 };
const origin = { from: "a", relationships: ["success"] };
const PAIR = wired("a>b", { a: [0, 0], b: [0, 128] });

test.each<[string, TreeMap, keyof typeof TYPES, Partial<Destination>, object[]]>([
  [
    "a poll gets a schedule",
    {},
    "InvokeHTTP",
    {},
    [{ op: "add", name: "invoke-http", type: "InvokeHTTP", settings: { schedule: "30s" }, at: [0, 0] }],
  ],
  [
    "a call that is fed does not, and goes beside what is there",
    PAIR,
    "InvokeHTTP",
    { origin },
    [
      { op: "add", name: "invoke-http", type: "InvokeHTTP", at: [288, 128] },
      { op: "connect", ...origin, to: "invoke-http" },
    ],
  ],
  [
    "a source is not connected",
    PAIR,
    "Listen",
    { origin },
    [{ op: "add", name: "listen", type: "Listen", at: [288, 0] }],
  ],
  [
    "the first change pins the rest, and a taken name gets a number",
    wired("convert-xml-to-json"),
    "ConvertXMLToJSON",
    { at: { x: 3, y: 300 } },
    [
      { op: "place", positions: { "convert-xml-to-json": [0, 0] } },
      { op: "add", name: "convert-xml-to-json-2", type: "ConvertXMLToJSON", at: [0, 304] },
    ],
  ],
])("adding: %s", (_, tree, type, where, edits) => {
  expect(adding(sceneOf(tree), TYPES[type], { fallback, ...where }).edits).toEqual(edits);
});

test("inserting keeps the limits on the first half, and moves down only what is in the way", () => {
  const tree = wired("a>b b>c below aside", {
    a: [0, 0],
    b: [0, 128],
    c: [0, 256],
    below: [0, 384],
    aside: [400, 128],
  });
  (tree.processors as TreeMap).a = { routes: { success: { to: "b", max_count: "5" } } };
  const scene = sceneOf(tree);
  expect(adding(scene, TYPES.Route, { fallback, at: { x: 40, y: 70 }, link: scene.links[0] }).edits).toEqual([
    { op: "add", name: "route", type: "Route" },
    { op: "place", positions: { route: [0, 128], b: [0, 256], c: [0, 384], below: [0, 512] } },
    { op: "connect", ...origin, to: "route" },
    { op: "limit", from: "a", to: "route", max_count: "5" },
    { op: "disconnect", from: "a", to: "b" },
    { op: "connect", from: "route", relationships: ["matched"], to: "b" },
  ]);
});

test("only a processor that takes input and has no wire can be inserted", () => {
  const scene = sceneOf({
    processors: { a: { routes: { success: "b" } }, b: {}, free: {}, source: { type: "Listen" } },
  });
  expect([...scene.boxes.keys()].filter((name) => canInsert(scene, name))).toEqual(["free"]);
});

test.each<[TreeMap, string, boolean]>([
  [{ type: "InvokeHTTP" }, "response", false],
  [{ type: "InvokeHTTP", routes: { response: "end" } }, "response", true],
  [{ type: "Route" }, "matched", true],
  [{ type: "Route", routes: { matched: "end" } }, "unmatched", true],
])("a wire from %j likely carries %s; asking is %s", (a, relationship, asks) => {
  const box = sceneOf({ processors: { a } }).boxes.get("a")!;
  expect([likelyOrigin(box).relationships, isAmbiguous(box)]).toEqual([[relationship], asks]);
});

test("deleting cuts only the wires that would stay", () => {
  const scene = sceneOf(wired("a>b b>c", { a: [0, 0], b: [0, 128], c: [0, 256] }));
  expect(
    deleting(
      scene,
      ["c"],
      scene.links.map(({ wire }) => wire),
    ),
  ).toEqual([
    { op: "disconnect", from: "a", to: "b" },
    { op: "delete", names: ["c"] },
  ]);
});

test("ungrouping pins what is inside, and makes room for it", () => {
  const tree = { ...wired("after", { g: [0, 0], after: [0, 160] }), groups: { g: wired("a>b") } };
  const scene = sceneOf(tree);
  expect(ungrouping(scene, scene.boxes.get("g")!, graphIn(tree, "g"))).toEqual([
    { op: "place", positions: { after: [0, 256], g: [0, 0], "g/a": [0, 0], "g/b": [0, 128] } },
    { op: "ungroup", name: "g" },
  ]);
});
