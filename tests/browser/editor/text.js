// A flow that is served from a file is changed in the form, in the YAML view, by its revisions and from outside.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";

import { checkEditor, eventually, find, given, press, see } from "./driver.js";

const original = readFileSync(given.file, "utf8");
const withPath = (path) => original.replace("/first", path);
const fileHolds = (text) => eventually(() => assert.equal(readFileSync(given.file, "utf8"), text));

async function editInTheForm(editor) {
  await editor.select("send");
  await editor.set("URL", withPath("/second").match(/url: (.*)/)[1]);
  await fileHolds(withPath("/second"));
}

async function editTheYaml(editor) {
  const { page, dialog } = editor;
  await editor.show("YAML");
  const yaml = find(page, "textbox", "The flow as YAML");
  await see(yaml, "# always there");
  await yaml.fill(withPath("/third").replace("method:", "methd:"));
  await see(page, /did you mean/);
  await editor.look("yaml");
  await yaml.fill(withPath("/third"));
  await press(page, "Review");
  await see(dialog, "third");
  await editor.look("review");
  await press(dialog, "Apply");
  await see(page, "Applied as revision 3");
  await fileHolds(withPath("/third"));
}

async function restore(editor) {
  const { page, dialog } = editor;
  await editor.show("Revisions");
  await press(find(page, "list", "Revisions"), /^2/);
  await find(page, "heading", "Revision 2").waitFor();
  await see(page, "second");
  await editor.look("revisions");
  await press(page, "Restore");
  await editor.look("restore");
  await press(dialog, "Restore");
  await fileHolds(withPath("/second"));
}

async function editFromOutside(editor) {
  const { page, dialog } = editor;
  await editor.show("Canvas");
  const good = withPath("/fourth").replaceAll("read", "parse");
  writeFileSync(given.file, good);
  await editor.box("parse").waitFor();

  writeFileSync(given.file, good.replace("EvaluateJsonPath", "EvaluateJsonPth"));
  await see(page, "the last good flow runs on");
  await see(page, "EvaluateJsonPth");
  await see(editor.box("parse"), "EvaluateJsonPath");
  await editor.look("broken file");
  await press(page, /^Put back the running version/);
  await press(dialog, "Overwrite the file");
  await page.getByText("the last good flow runs on").waitFor({ state: "detached" });
  await fileHolds(good);
}

await checkEditor(async (newEditor) => {
  const editor = await newEditor(given.token);
  await editor.open("relay");
  for (const step of [editInTheForm, editTheYaml, restore, editFromOutside]) await step(editor);
});
