import { api, body } from "../../api";
import { getFlow, getSelection } from "../../flow";
import { copyText, plural, toast, toastError } from "../../ui";
import { BOX, boundsOf, freeSpot, type Point, type Rect } from "../model/geometry";
import { rectsOf, type Box } from "../model/graph";
import { spotInView } from "./camera";
import { change, portableIn, remove, selectNames } from "./commands";
import { getScene } from "./scene";

/** What this tab copied last. Its size finds it a clear place. */
let copied: { text: string; bounds: Rect } | undefined;

async function yamlOf(boxes: Box[]) {
  const request = { params: { path: { flow: getFlow().name } }, body: { names: boxes.map(({ name }) => name) } };
  return (await body(api.POST("/api/flows/{flow}/copy", request))).text;
}

/** Gives whether the selection is on the clipboard. */
export async function copy(boxes = portableIn(getSelection())): Promise<boolean> {
  if (boxes.length === 0) return false;
  try {
    copied = { text: await yamlOf(boxes), bounds: boundsOf(boxes) };
    await copyText(copied.text);
    toast(`Copied ${plural(boxes.length, "item")} as YAML.`);
    return true;
  } catch (error) {
    toastError(error);
    return false;
  }
}

export async function cut() {
  const boxes = portableIn(getSelection());
  if (await copy(boxes)) await remove(boxes);
}

async function pasteAt(text: string, wanted: Rect) {
  const scene = getScene();
  const { x, y } = freeSpot(wanted, rectsOf(scene));
  const outcome = await change([{ op: "paste", group: scene.group, text, at: [x, y] }]);
  if (outcome) await selectNames(outcome.added.filter((name) => getScene().boxes.has(name)));
}

export function paste(text: string, at: Point = spotInView()) {
  // Text from elsewhere may be of any height, so it goes where the canvas is clear all the way down.
  const size = copied?.text === text ? copied.bounds : { ...BOX, height: boundsOf(rectsOf(getScene())).height };
  return pasteAt(text, { ...size, ...at });
}

/** For a menu. Only the keyboard's paste can read the clipboard of a page on plain http. */
export async function pasteFromMenu(at?: Point) {
  const text = (await navigator.clipboard?.readText().catch(() => undefined)) ?? copied?.text;
  if (text) await paste(text, at);
  else toast("Paste with the keyboard: the browser lets no menu read the clipboard here.");
}

export async function duplicate() {
  const boxes = portableIn(getSelection());
  if (boxes.length > 0) await yamlOf(boxes).then((text) => pasteAt(text, boundsOf(boxes)), toastError);
}
