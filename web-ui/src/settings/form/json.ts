import { isNumber, LosslessNumber, parse, stringify } from "lossless-json";

import type { Tree } from "../../flow/tree";

/** A tree's scalars are all strings, so those that read as numbers or booleans are shown as such. */
function typed(_key: string, value: unknown) {
  if (typeof value !== "string") return value;
  if (value === "true" || value === "false") return value === "true";
  return isNumber(value) ? new LosslessNumber(value) : value;
}

export const treeToJson = (tree: Tree | undefined) =>
  typeof tree === "string" ? tree : (stringify(tree ?? undefined, typed, 2) ?? "");

/** JSON with every scalar as its text, so that digits are kept. Throws if it is not JSON. */
export const parseTree = (text: string) =>
  parse(
    text,
    (_key, value) => (typeof value === "boolean" ? String(value) : value),
    (digits) => digits,
  ) as Tree;

/** What is not a JSON object or array stays text, for the server to judge. */
export function jsonToTree(text: string): Tree | undefined {
  if (!/^\s*[[{]/.test(text)) return text || undefined;
  try {
    return parseTree(text);
  } catch {
    return text;
  }
}
