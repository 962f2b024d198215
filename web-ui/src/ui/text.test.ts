import { expect, test } from "vitest";

import { smallestChange } from "./code/change";
import { formatAgo, formatBytes, formatCount, formatRate } from "./format";
import { matchesKeys } from "./keys";
import { parseDiff } from "./unifiedDiff";

test.each([
  [formatBytes(0), "0 B"],
  [formatBytes(1536), "1.54 kB"],
  [formatBytes(999_999), "1 MB"],
  [formatCount(9999), "9,999"],
  [formatCount(12_345), "12.3K"],
  [formatRate(0), "0/s"],
  [formatRate(0.004), "<0.01/s"],
  [formatRate(0.254), "0.25/s"],
  [formatRate(1_234_567), "1.23M/s"],
  [formatAgo(5000, 0), "just now"],
  [formatAgo(0, 150_000), "2 min ago"],
])("a figure reads %s", (shown, expected) => expect(shown).toBe(expected));

test.each([
  ["mod+z", { key: "z", ctrlKey: true }, true],
  ["mod+z", { key: "z", metaKey: true }, true],
  ["mod+z", { key: "Z", ctrlKey: true, shiftKey: true }, false],
  ["mod+shift+z", { key: "Z", ctrlKey: true, shiftKey: true }, true],
  ["z", { key: "z", ctrlKey: true }, false],
  ["?", { key: "?", shiftKey: true }, true],
  ["mod++", { key: "+", ctrlKey: true }, true],
])("%s against %o is %s", (keys, pressed, expected) => {
  const event = { ctrlKey: false, metaKey: false, altKey: false, shiftKey: false, ...pressed } as KeyboardEvent;
  expect(matchesKeys(event, keys)).toBe(expected);
});

test.each([
  ["same", "same", undefined],
  ["a: 1\nb: 2", "a: 7\nb: 2", { from: 3, to: 4, insert: "7" }],
  ["aa", "aaa", { from: 2, to: 2, insert: "a" }],
  ["abc", "", { from: 0, to: 3, insert: "" }],
])("the smallest change from %j to %j", (before, after, expected) => {
  expect(smallestChange(before, after)).toEqual(expected);
});

test("a diff's lines are numbered, and content that looks like a header is kept", () => {
  const diff = "--- a\n+++ b\n@@ -1,2 +1,2 @@\n----\n+# top\n name: x\n@@ -9 +9,2 @@\n end\n+more\n\\ No newline\n";
  expect(parseDiff(diff)).toEqual([
    { kind: "removed", text: "---", before: 1 },
    { kind: "added", text: "# top", after: 1 },
    { kind: "same", text: "name: x", before: 2, after: 2 },
    { kind: "gap", text: "" },
    { kind: "same", text: "end", before: 9, after: 9 },
    { kind: "added", text: "more", after: 10 },
  ]);
});
