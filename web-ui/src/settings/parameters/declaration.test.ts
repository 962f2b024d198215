import { expect, test } from "vitest";

import type { Tree } from "../../flow/tree";
import { readDeclaration, usersOfParameter, writeDeclaration } from "./declaration";

test.each<[Tree, unknown]>([
  [null, null],
  ["00420", "00420"],
  [{ default: "30s", optional: "false" }, "30s"],
  [
    { default: "30s", description: "How often" },
    { default: "30s", description: "How often" },
  ],
  [{ default: "leak", secret: "True" }, { secret: true }],
])("%j is written as %j", (node, written) => expect(writeDeclaration(readDeclaration(node))).toEqual(written));

test("a parameter's users are found wherever they are", () => {
  const tree = {
    services: { kafka: { brokers: "#{p}" } },
    processors: { deep: { headers: { a: "x #{p}" } }, escaped: { text: "##{p}" }, other: { text: "#{p2}" } },
    groups: { g: { when_set: "p", processors: { inner: { when_set: "p" } } } },
  };
  expect(usersOfParameter(tree, "p")).toEqual(["kafka (service)", "deep", "g", "g/inner"]);
});
