import { expect, test } from "vitest";

import type { Schema } from "../../api";
import { complete, type Vocabulary } from "./complete";
import { attributeNameFor, fieldsOf, jsonPath, stepsOf, templateName } from "./paths";

const call = (name: string, has_subject: boolean) => ({
  name,
  has_subject,
  signature: `${name}()`,
  description: "",
  examples: [],
});
const vocabulary: Vocabulary = {
  attributes: { code: "E109", "train date": "1 Jan" },
  fields: fieldsOf({ stops: [{ "@id": "7" }] }),
  functions: [call("trim", true), call("now", false)],
  parameters: { limit: { secret: false, source: "default", value: "80" } },
};
const SUBJECTS = ["code", "'train date'", "now"];

test.each<[Schema["Language"] | undefined, string, [number, string[]] | undefined]>([
  ["expression", "Train ${co", [2, SUBJECTS]],
  ["expression", "${code:tr", [2, ["trim"]]],
  ["expression", "${code:append('}'):", [0, ["trim"]]],
  ["expression", "${code:append('-${", [0, SUBJECTS]],
  ["expression", "it's ${code:gt(#{limit}):", [0, ["trim"]]],
  ["expression", "${now():format('HH:m", undefined],
  ["expression", "${code} at http:", undefined],
  ["expression", "$${co", undefined],
  ["expression", "${code:gt(#{l", [1, ["limit"]]],
  [undefined, "#{", [0, ["limit"]]],
  [undefined, "##{", undefined],
  [undefined, "${", undefined],
  ["json-path", "$.st", [4, ["$", "$.stops", "$.stops[*]", "$.stops[*]['@id']"]]],
  [
    "template",
    "{{#each st",
    [2, ["content", "stops", "stops.[0]", "stops.[0].[@id]", "attributes.code", "attributes.[train date]"]],
  ],
  ["template", "{{code}} st", undefined],
])("in %s, after %s", (language, before, expected) => {
  const found = complete(language, before, vocabulary);
  expect(found && [found.typed, found.options.map(({ label }) => label)]).toEqual(expected);
});

test.each([
  ["$.train.code", "train.code", "code"],
  ["$[0]['@id']", "content.[0].[@id]", "id"],
  ["$['it\\'s'][2]", "content.[it's].[2]", "it's"],
  ["$.content", "content.content", "content"],
  ["$", "content", "value"],
])("%s is {{%s}} in a template, and makes the attribute %s", (path, template, attribute) => {
  const steps = stepsOf(path);
  expect([jsonPath(steps), templateName(steps), attributeNameFor(steps)]).toEqual([path, template, attribute]);
});
