import { createPatch } from "diff";
import { format } from "jsonc-parser";

import type { Content } from "./detect";
import { indentXml } from "./xml";

const LONGEST_TEXT = 1_000_000;
const MOST_CHANGED_LINES = 2000;

// The library's own `applyEdits` copies the whole text for each edit.
function indentJson(text: string) {
  let [indented, done] = ["", 0];
  for (const { offset, length, content } of format(text, undefined, { insertSpaces: true, tabSize: 2, eol: "\n" })) {
    indented += text.slice(done, offset) + content;
    done = offset + length;
  }
  return indented + text.slice(done);
}

function laidOut({ text, json, formats }: Content) {
  const start = text.slice(0, LONGEST_TEXT);
  return `${json ? indentJson(start) : formats[0] === "xml" ? indentXml(start) : start}\n`;
}

/** A unified diff, with JSON and XML laid out a value to a line. Nothing if too much differs for a diff to help. */
export function diffContent(before: Content, after: Content): string | undefined {
  const options = { context: 3, maxEditLength: MOST_CHANGED_LINES };
  return createPatch("", laidOut(before), laidOut(after), undefined, undefined, options);
}
