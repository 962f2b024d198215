import { expect, test } from "vitest";

import { readCases } from "./cases";

test.each([
  [
    "name: a\ngroups:\n  g:\n    tests: [x]\ntests:\n  # why\n  - name: one\n    steps:\n      - {wait: 1s}\n\n  - name: two\n",
    [7, 11],
  ],
  ["tests:\r\n- name: one\r\n- name: two\r\n", [2, 3]],
  ["tests: [{name: one},\n  {name: two}]\n", [1, 2]],
])("the cases of %j are found", (text, lines) => {
  expect(readCases([{ name: "one" }, { name: "two" }], text).map(({ line }) => line)).toEqual(lines);
});

test("a step is told in one line", () => {
  const [found] = readCases([{ steps: [{ count: "2", expect: "send", json: { id: ["00420", null] } }] }], "");
  expect(found?.steps).toEqual([{ verb: "Expect of", subject: "send", detail: "count: 2, json: {id: [00420, null]}" }]);
});
