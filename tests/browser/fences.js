// Fences are drawn by mouse round live fixes, and changed in a file. `tests/e2e/admin/fences.rs` sets the scene.

import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";

import { api, checkEditor, eventually, find, given, press, see, textOf } from "./editor/driver.js";

/** Three in the middle of the map, and one far to each side. */
const LONGITUDES = [-123.2, -123.101, -123.1, -123.099, -123];

async function sendFixes(longitudes) {
  for (const lon of longitudes) {
    const request = { method: "POST", body: JSON.stringify({ lon, lat: 49.25 }) };
    assert.ok((await fetch(`http://127.0.0.1:${given.port}/`, request)).ok);
  }
}

/** Gives gestures, whose places are pixels from the middle of the map. */
async function openMap(editor, processor) {
  await editor.select(processor);
  await press(editor.inspector, "Draw on a map");
  const map = find(editor.dialog, "application", "Map of the fences");
  await see(editor.dialog, /^\d+ outside$/);
  const { x, y, width, height } = await map.boundingBox();
  const { mouse } = editor.page;
  const onPage = ([right, down]) => [x + width / 2 + right, y + height / 2 + down];
  const point = (place) => mouse.move(...onPage(place), { steps: 3 });
  return {
    onPage,
    point,
    async draw(tool, ...places) {
      await find(editor.dialog, "radio", tool).click();
      for (const place of places) await point(place).then(() => mouse.down().then(() => mouse.up()));
    },
    async drag(from, to) {
      await point(from);
      await mouse.down();
      await point(to);
      await mouse.up();
    },
  };
}

const square = (half) => [[-half, -half], [half, -half], [half, half], [-half, half], [-half, -half]];
const inside = (editor, count) => see(editor.dialog, new RegExp(`^${count} inside$`));
const fill = (editor, name, text) => find(editor.dialog, "textbox", name).fill(text);

async function drawRoundFixes(editor) {
  await sendFixes(LONGITUDES);
  const { onPage, point, draw, drag } = await openMap(editor, "zone");
  await see(editor.dialog, "5 outside");
  await see(editor.dialog, "© <b>Mappers</b>");
  await point([0, 0]);
  await see(editor.dialog.getByRole("tooltip"), "Outside");
  await editor.look("empty");

  await draw("Polygon", ...square(90).slice(0, 4));
  await inside(editor, 3);
  await draw("Polygon", [-90, -90]);
  await fill(editor, "Name", "1.10");
  await drag([90, 0], [330, 0]);
  await inside(editor, 4);
  await editor.page.mouse.dblclick(...onPage([330, 0]));
  await inside(editor, 3);
  await draw("Cut a hole", ...square(40));
  await inside(editor, 0);
  await press(editor.dialog, "Undo");
  await inside(editor, 3);
  await find(editor.dialog, "radio", "Move").click();
  await drag([0, 50], [0, 200]);
  await inside(editor, 0);
  await find(editor.dialog, "button", "Redo").and(editor.page.locator(":disabled")).waitFor();
  await editor.keyboard.press("Control+z");
  await inside(editor, 3);

  await draw("Polygon", [0, 150], [50, 150]);
  for (let times = 0; times < 2; times++) await editor.keyboard.press("Escape");
  await see(editor.dialog, "Discard what you drew?");
  await press(editor.dialog, "Keep drawing");
  await draw("Rectangle", [-200, -250], [-120, -180]);
  await draw("Circle", [150, -200], [190, -200]);
  await fill(editor, "Radius, in metres", "250");
  await draw("Corridor", [-100, 200], [0, 240], [100, 200], [100, 200]);
  await fill(editor, "Width to each side, in metres", "99999999");
  await editor.expectRefusal(422, () => press(editor.dialog, "Use these fences"));
  await see(find(editor.dialog, "region", "The chosen fence"), "must be a positive number of metres");
  await fill(editor, "Width to each side, in metres", "120");
  await editor.look("drawn");
  await press(editor.dialog, "Use these fences");
  await see(editor.inspector, "4 fences drawn here");
  await editor.look("form");
  await editor.apply();

  await sendFixes([-123.1]);
  await eventually(async () => {
    const { sent } = (await api("GET", "flows/zones/status")).processors.zone;
    assert.deepEqual([sent.inside.total, sent.outside.total], [4, 2]);
  });
  const text = await textOf("zones");
  for (const part of ['{"name": "1.10"}', '"radius": 250', '"radius": 120']) assert.ok(text.includes(part), text);
  assert.doesNotMatch(text, /\.\d{8}/);
}

async function changeFile(editor) {
  const { drag } = await openMap(editor, "depots");
  await find(editor.dialog, "searchbox", "Search the fences").fill("gat");
  await editor.keyboard.press("Enter");
  await drag([0, 0], [60, 0]);
  await fill(editor, "Name", "east gate");
  await editor.look("file");

  await writeFile(given.file, (await readFile(given.file, "utf8")).replace("CC0", "ODbL"));
  await editor.expectRefusal(409, () => press(editor.dialog, "Save to the file…"));
  await press(editor.dialog, "Read them again, keeping my changes");
  await editor.dialog.getByRole("alert").waitFor({ state: "detached" });
  await press(editor.dialog, "Save to the file…");
  await see(editor.dialog, "takes effect at once");
  await press(editor.dialog, "Write the file");
  await see(editor.page, "The fences are saved.");
  await see(editor.inspector, "3 fences in depots.geojson");

  const text = await readFile(given.file, "utf8");
  const { properties, geometry } = JSON.parse(text).features[2];
  assert.deepEqual(properties, { NAME: "east gate", "Radius (m)": 50 });
  assert.ok(geometry.coordinates[0] > 5.0003 && geometry.coordinates[0] < 5.001, text);
  for (const kept of ["ODbL", "12345678.10", "[0.123456789012, 0.50, 12]"]) assert.ok(text.includes(kept), text);
}

await checkEditor(async (newEditor) => {
  const editor = await newEditor(given.token);
  await editor.page.route(`${given.tiles}/**`, (route) => route.continue());
  await editor.open("zones");
  await drawRoundFixes(editor);
  await changeFile(editor);
});
