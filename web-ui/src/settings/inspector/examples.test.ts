import { expect, test } from "vitest";

import type { FieldType } from "../form/shapes";
import { exampleInput, withExample } from "./examples";

test.each([
  ["(a=1; b=x=y) one | (a=2) two", "one", { a: "1", b: "x=y" }],
  ['(station={"at":0}) [1]', "[1]", { station: '{"at":0}' }],
  ["(not attributes) text", "(not attributes) text", {}],
  ["(a=1)", "", { a: "1" }],
])("the input of %s", (text, content, attributes) => expect(exampleInput(text)).toEqual({ content, attributes }));

test("an example keeps its digits, and leaves secrets and common settings alone", async () => {
  const field = (name: string, format = ""): FieldType => ({
    name,
    description: "",
    required: false,
    shape: { kind: "text", format, multiline: false },
  });
  const change = await withExample(
    [field("text"), field("thread"), field("token", "secret")],
    "{text: 00420, token: x}",
  );
  const before = { type: "T", schedule: "1m", thread: "t", token: "#{mine}" };
  expect(change(before)).toEqual({ type: "T", schedule: "1m", text: "00420", token: "#{mine}" });
});
