// A flow is broken and mended, and its data is followed through the tap, dead letters, history and queues.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";

import { api, checkEditor, eventually, find, given, press, see } from "./driver.js";

const text = `version: 1
processors:
  listen: {type: ListenHTTP, listen: "127.0.0.1:${given.port}", routes: {success: read}}
  read: {type: EvaluateJsonPath, attributes: {id: $.id, note: $.note}, routes: {matched: send, unmatched: spare}}
  send: {type: InvokeHTTP, method: POST, url: "${given.sink}/orders", routes: {response: end}}
  spare: {type: InvokeHTTP, method: POST, url: "${given.sink}/spare", routes: {response: end}}
`;

const MARKUP = "<img src=x onerror=alert(1)>";
const DIGITS = ["12345678901234567890", "12345678.10"];
const order = (id) => `{"id":"${id}","note":"${MARKUP}","serial":${DIGITS[0]},"total":${DIGITS[1]}}`;

async function post(...ids) {
  for (const id of ids) {
    const request = { method: "POST", body: order(id) };
    assert.ok((await eventually(() => fetch(`http://127.0.0.1:${given.port}/`, request))).ok);
  }
}

/** Waits until the sink has taken this many. */
const delivered = (count, processor = "send") =>
  eventually(async () => {
    const { processors } = await api("GET", "flows/orders/status");
    assert.equal(processors[processor].sent.response.total, count);
  });

async function tap(editor) {
  await editor.selectWire("read", "send");
  await see(editor.dock, "Nothing has passed lately");
  await post("A1");
  const viewer = find(editor.dock, "group", "FlowFile");
  for (const shown of [MARKUP, ...DIGITS]) await see(viewer, shown);
  await editor.look("tap");
  await press(viewer, "Enlarge");
  await see(editor.dialog.getByRole("table"), MARKUP);
  assert.equal(await editor.page.locator("img[onerror]").count(), 0);
  await editor.look("viewer");
  await press(editor.dialog, "Close");
  await delivered(1);
}

async function breakAndMend(editor) {
  const { page, dialog } = editor;
  await editor.select("send");
  await editor.set("URL", `${given.sink}/odrers`);
  await post("A2", "A3");
  await see(editor.inspector, "2 dead letters");
  await editor.look("failing");
  await find(editor.box("send"), "link", "2 dead letters").click();
  await see(find(page, "group", "Cause"), "404");
  await see(page, "2 FlowFiles");
  await editor.look("dead letters");
  await press(page, "Open processor");
  await editor.set("URL", `${given.sink}/orders`);
  await press(editor.inspector, "Review");
  await press(page, "Retry all");
  await editor.look("retry");
  await press(dialog, "Retry");
  await see(page, "All is well");
  await editor.look("no dead letters");
  await delivered(3);
}

async function waitOutAFault(editor) {
  await editor.show("Canvas");
  await editor.select("send");
  await editor.set("URL", `${given.sink}/busy`);
  await post("A4");
  await see(editor.box("send"), /Retrying.*503/);
  await editor.look("retrying");
  await press(editor.page, /show the last hour$/);
  await see(editor.dialog, "send is retrying");
  await editor.look("last hour");
  await editor.keyboard.press("Escape");
  await editor.set("URL", `${given.sink}/orders`);
  await delivered(4);
}

async function replayAndSave(editor) {
  const { page, dialog } = editor;
  await editor.show("History");
  await page.getByLabel("Attribute", { exact: true }).fill("id");
  await page.getByLabel("Value", { exact: true }).fill("A1");
  const events = find(page, "table", "Events").locator("tbody").getByRole("row");
  await eventually(async () => assert.equal(await events.count(), 2));
  await events.first().click();
  const steps = find(page, "list", "Trail").getByRole("button");
  await eventually(async () => assert.match((await steps.allInnerTexts()).join(), /^listen.*,read.*,send/s));
  await steps.nth(1).click();
  await see(find(page, "region", "Output"), DIGITS[0]);
  await editor.look("trail");
  await press(page, "Replay from here");
  await editor.look("replay");
  await press(dialog, "Replay");
  await delivered(5);

  await press(page, "Save as test");
  await find(dialog, "textbox", "Name").fill("an order is read");
  await editor.look("save as test");
  await press(dialog, "Save and run");
  await see(page, "The test is saved, and it passes");
  await editor.show("Tests");
  await see(find(page, "list", "Tests"), "an order is read");
  await press(page, "Run all");
  await see(page, "1 test passed");
  await editor.look("tests");
}

async function sortOutAQueue(editor) {
  const { page, dock, dialog } = editor;
  await editor.show("Canvas");
  await editor.select("send");
  await press(editor.inspector, "Stop");
  await see(editor.box("send"), "Stopped");
  await post("A5", "A6", "A7", "A8");
  await see(editor.canvas, "4 queued");
  await editor.selectWire("read", "send");
  const row = (id) => find(dock, "table", "Queued FlowFiles").getByRole("row", { name: id });
  await row("A7").click();
  await see(find(dock, "group", "FlowFile"), "A7");
  await editor.look("queue");
  const [download] = await Promise.all([page.waitForEvent("download"), press(dock, "Download")]);
  assert.equal(await readFile(await download.path(), "utf8"), order("A7"));

  await row("A5").getByRole("checkbox").check();
  await press(dock, "Delete 1");
  await editor.look("delete");
  await press(dialog, "Delete");
  await row("A5").waitFor({ state: "detached" });
  await find(dock, "button", "Delete all").waitFor();
  await row("A6").getByRole("checkbox").check();
  await press(dock, "Move 1");
  await dialog.getByLabel("Processor").selectOption("spare");
  await editor.look("move");
  await press(dialog, "Move");
  await delivered(1, "spare");
}

async function deleteAWireThatHoldsData(editor) {
  const { page, dialog } = editor;
  async function remove() {
    await editor.selectWire("read", "send");
    await editor.expectRefusal(409, () => editor.keyboard.press("Delete"));
    await see(dialog, "holds 2 FlowFiles");
  }
  await page.goto(given.url + "#/");
  await editor.open("orders");
  await remove();
  await page.goBack();
  await find(page, "table", "Flows").waitFor();
  await editor.look("flows");

  await editor.open("orders");
  await remove();
  await editor.look("leftovers");
  await press(dialog, "Continue");
  await editor.wire("read", "send").waitFor({ state: "detached" });
  await press(page, /problem/);
  await editor.look("problems");
  await editor.keyboard.press("Escape");
  await press(page, "Start flow");
  await delivered(7);
}

await api("PUT", "flows/orders", { text });
await checkEditor(async (newEditor) => {
  const editor = await newEditor(given.token);
  await editor.open("orders");
  for (const step of [tap, breakAndMend, waitOutAFault, replayAndSave, sortOutAQueue, deleteAWireThatHoldsData]) {
    await step(editor);
  }
});
