import { expect, test } from "vitest";

import { parseDiff } from "../../ui/unifiedDiff";
import { fileWith } from "../fixtures";
import { attributeRows } from "./changes";
import { readCsv } from "./csv";
import { detect, type Fetched } from "./detect";
import { diffContent } from "./diff";
import { readFeatures } from "./geojson";
import { readJson, visibleRows } from "./json";
import { indentXml } from "./xml";

const contentOf = (content: string | number[], rest?: Partial<Fetched>) =>
  detect({
    bytes: typeof content === "string" ? new TextEncoder().encode(content) : new Uint8Array(content),
    isCut: false,
    ...rest,
  });

const point = (n: string) =>
  `{"type":"Feature","properties":{"n":${n}},"geometry":{"type":"Point","coordinates":[1,2]}}`;

test.each<[string, string | number[], Partial<Fetched>, string, string?]>([
  ["JSON", '{"a":1}', {}, "json"],
  ["JSON after a byte-order mark", '\uFEFF{"a":1}\r\n', {}, "json"],
  ["JSON that was once XML", "[1]", { type: "text/xml", filename: "a.xml" }, "json"],
  ["a scalar that is said to be JSON", "4E21", { type: "application/json; charset=utf-8" }, "json"],
  ["JSON cut in a string", '{"a":["b, c', { isCut: true }, "json"],
  ["JSON cut in a word", '{"a":[tr', { isCut: true }, "json"],
  ["JSON cut after a colon", '{"a": ', { isCut: true }, "json"],
  ["JSON that just stops", '{"a":[1', {}, "text", "Not valid JSON at line 1, column 8."],
  [
    "JSON that is wrong before the cut",
    '{"a":1,\n x, "b":2',
    { isCut: true },
    "text",
    "Not valid JSON at line 2, column 2.",
  ],
  [
    "deep JSON",
    "[".repeat(10_000) + "]".repeat(10_000),
    {},
    "text",
    "Nested more than 200 deep, so it is shown as text.",
  ],
  ["a log", "[INFO] started", {}, "text"],
  ["GeoJSON", point("1"), {}, "map"],
  ["JSON with a type", '{"type":"Feature"}', {}, "json"],
  ["XML", "<?xml version='1.0'?><a/>", {}, "xml"],
  ["SVG", "<svg onload='x()'/>", { type: "image/svg+xml" }, "xml"],
  ["HTML", "<!DOCTYPE html><p>", { type: "image/png" }, "text"],
  ["CSV", "a,b\n1,2\n", {}, "csv"],
  ["one column, by its name", "a\n1\n", { filename: "A.CSV" }, "csv"],
  ["prose", "Well, hello\nthere\n", {}, "text"],
  ["Latin-1", [...new TextEncoder().encode("a word like caf"), 0xe9], {}, "text"],
  ["PNG", [0x89, 0x50, 0x4e, 0x47, 13, 10, 26, 10], {}, "image"],
  ["other bytes", [1, 0, 255], {}, "hex"],
])("%s is recognised", (_, content, rest, format, note) => {
  const found = contentOf(content, rest);
  expect([found.formats[0], found.note]).toEqual([format, note]);
});

test.each([
  [
    '{"b":12345678.10,"1":4E21,"b":18446744073709551617}',
    ["$ ", "$.b 12345678.10", "$['1'] 4E21", "$.b 18446744073709551617"],
  ],
  ['{"it\'s":[{"a.b\\n\\\\":null}]}', ["$ ", "$['it\\'s'] ", "$['it\\'s'][0] ", "$['it\\'s'][0]['a.b\\n\\\\'] null"]],
  ['{"a":1}\r\n\r\n{"a":"x"}\n7\n', ["$ ", "$.a 1", "$ ", '$.a "x"', "$ 7"]],
])("%s keeps its values and gives their paths", (text, expected) => {
  const { rows, fault } = readJson(text);
  expect([rows.map(({ path, text }) => `${path} ${text}`), fault]).toEqual([expected, undefined]);
});

test("a long list starts with its first item open, and folds are kept by path", () => {
  const { rows } = readJson(JSON.stringify(Array(40).fill({ a: 1 })));
  const fields = (folds: [string, boolean][]) =>
    visibleRows(rows, new Map(folds)).flatMap(({ path, text }) => (text ? path : []));
  expect(fields([])).toEqual(["$[0].a"]);
  expect(
    fields([
      ["0$[0]", false],
      ["0$[7]", true],
    ]),
  ).toEqual(["$[7].a"]);
});

test.each([
  [
    "a;b\n00420;1,5\n",
    [
      ["a", "b"],
      ["00420", "1,5"],
    ],
  ],
  [
    "a\tb\r\n4E21\t\r\n",
    [
      ["a", "b"],
      ["4E21", ""],
    ],
  ],
  [
    'a,b\n"x\ny","""z"""',
    [
      ["a", "b"],
      ["x\ny", '"z"'],
    ],
  ],
])("%j is a table", (text, expected) => expect(readCsv(text, contentOf(text).delimiter ?? "")).toEqual(expected));

test.each([
  ["<a><b> E109 </b><c/><d> </d></a>", "<a>\n  <b> E109 </b>\n  <c/>\n  <d> </d>\n</a>"],
  ["<a>Fish &amp; <![CDATA[<x><y>]]></a>", "<a>Fish &amp; <![CDATA[<x><y>]]></a>"],
  ['<a k="><"><b>cut', '<a k="><">\n  <b>cut'],
])("%s is indented", (text, expected) => expect(indentXml(text)).toBe(expected));

test.each([
  [`{"type":"FeatureCollection","features":[${point("1.10")},{"geometry":null},${point('"<b>"')}]}`, ["1.10", "<b>"]],
  [`{"type":"FeatureCollection","features":[${point("1")},${point("2").slice(0, -4)}`, ["1"]],
  [`${point("1")}\n${point("2")}`, ["1", "2"]],
])("the features of %s keep their properties", (text, expected) => {
  expect(readFeatures(readJson(text)).map(({ properties }) => properties[0]?.[1])).toEqual(expected);
});

test.each([
  ['{"a":1.10,"b":2}', '{"a":1.1,"b":2}', ['removed   "a": 1.10,', 'added   "a": 1.1,']],
  ["<a><b>1</b></a>", "<a><b>1</b><c/></a>", ["added   <c/>"]],
  ['{"a":1}', '{ "a": 1 }', []],
])("%s is compared with %s a value to a line", (before, after, expected) => {
  const lines = parseDiff(diffContent(contentOf(before), contentOf(after)) ?? "").filter(({ kind }) => kind !== "same");
  expect(lines.map(({ kind, text }) => `${kind} ${text}`)).toEqual(expected);
});

test("attributes that differ come first", () => {
  const [before, after] = [fileWith({ a: "1", b: "1", d: "" }), fileWith({ a: "1", b: "2", constructor: "" })];
  expect(attributeRows(after, before)).toEqual([
    { name: "b", value: "2", before: "1", change: "changed" },
    { name: "constructor", value: "", change: "added" },
    { name: "d", value: "", change: "removed" },
    { name: "a", value: "1" },
  ]);
});
