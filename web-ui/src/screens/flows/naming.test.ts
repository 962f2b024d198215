import { expect, test } from "vitest";

import { suggestName, withName } from "./naming";

test.each([
  ["version: 1\nname: buses\n", "buses", 'version: 1\nname: "copy"\n'],
  ["name: night buses # ours\r\nversion: 1\r\n", "night buses", 'name: "copy" # ours\r\nversion: 1\r\n'],
  ['name: "a # b"', "a # b", 'name: "copy"'],
  ["name: copy\n", "copy", "name: copy\n"],
  ["tests:\n  - steps: []\n    name: a case\n", "my.file", "tests:\n  - steps: []\n    name: a case\n"],
])("%j is offered as %s, and can be imported as another", (text, suggested, renamed) => {
  expect(suggestName(text, "my.file.yaml")).toBe(suggested);
  expect(withName(text, "copy")).toBe(renamed);
});
