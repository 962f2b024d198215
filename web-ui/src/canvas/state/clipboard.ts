import { api, body } from "../../api";
import { getFlow, getSelection } from "../../flow";
import { copyText, plural, toast, toastError } from "../../ui";
import { BOX, boundsOf, freeSpot, type Point, type Rect } from "../model/geometry";
import { rectsOf, type Box } from "../model/graph";
import { keepInView, spotInView } from "./camera";
import { change, portableIn, remove, selectNames } from "./commands";
import { getScene } from "./scene";

/** What this tab copied last. The boxes' size finds it a clear place. */
let copied: { text: string; boxes: Box[] } | undefined;

async function yamlOf(boxes: Box[]) {
  const request = { params: { path: { flow: getFlow().name } }, body: { names: boxes.map(({ name }) => name) } };
  return (await body(api.POST("/api/flows/{flow}/copy", request))).text;
}

/** Gives whether the selection is on the clipboard. */
export async function copy(boxes = portableIn(getSelection())): Promise<boolean> {
  if (boxes.length === 0) return false;
  try {
    copied = { text: await yamlOf(boxes), boxes };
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

async function pasteAt(text: string, wanted: Rect, isOneBox: boolean) {
  const scene = getScene();
  const { x, y } = freeSpot(wanted, rectsOf(scene));
  // Boxes that come with no places are left without, and so are laid out by their wires.
  const at = isOneBox || /^layout:/m.test(text) ? [x, y] : undefined;
  const outcome = await change([{ op: "paste", group: scene.group, text, at }]);
  const added = outcome?.added.flatMap((name) => getScene().boxes.get(name) ?? []) ?? [];
  if (added.length === 0) return;
  selectNames(added.map(({ name }) => name));
  // By the next frame the inspector has taken its share of the window.
  requestAnimationFrame(() => keepInView(boundsOf(added)));
}

export function paste(text: string, at: Point = spotInView()) {
  const boxes = copied?.text === text ? copied.boxes : undefined;
  // Text from elsewhere may be of any height, so it goes where the canvas is clear all the way down.
  const size = boxes ? boundsOf(boxes) : { ...BOX, height: boundsOf(rectsOf(getScene())).height };
  return pasteAt(text, { ...size, ...at }, boxes?.length === 1);
}

/** For a menu. Only the keyboard's paste can read the clipboard of a page on plain http. */
export async function pasteFromMenu(at?: Point) {
  const text = (await navigator.clipboard?.readText().catch(() => undefined)) ?? copied?.text;
  if (text) await paste(text, at);
  else toast("Paste with the keyboard: the browser lets no menu read the clipboard here.");
}

export async function duplicate() {
  const boxes = portableIn(getSelection());
  if (boxes.length > 0)
    await yamlOf(boxes).then((text) => pasteAt(text, boundsOf(boxes), boxes.length === 1), toastError);
}
