import { beforeEach, expect, test } from "vitest";

import { markApplied, typeInto, useDrafts } from "./drafts";

const at = (revision: number, text: string) => ({ name: "buses", revision, text });
const draft = () => useDrafts.getState().get("buses");

beforeEach(() => useDrafts.setState(new Map(), true));

test("a draft keeps its base while others change the flow, and ends when it is typed back", () => {
  typeInto(at(1, "a"), "ab");
  typeInto(at(2, "theirs"), "abc");
  expect(draft()).toEqual({ text: "abc", base: 1, baseText: "a" });
  typeInto(at(2, "theirs"), "a");
  expect(draft()).toBeUndefined();
});

test("a file with CRLF keeps it", () => {
  typeInto(at(1, "a\r\n"), "a\nb\n");
  expect(draft()?.text).toBe("a\r\nb\r\n");
});

test.each([
  ["nothing more was typed", "ab", "merged ab", undefined],
  ["typing went on", "abc", "ab", { text: "abc", base: 3, baseText: "ab" }],
  ["typing went on, and others' changes were merged in", "abc", "merged ab", { text: "abc", base: 1, baseText: "a" }],
])("applying when %s", (_, typed, result, expected) => {
  typeInto(at(1, "a"), typed);
  markApplied("ab", at(3, result));
  expect(draft()).toEqual(expected);
});
