import { getSelection } from "../../flow";
import { shifted, snap, type Point } from "../model/geometry";
import { canInsert, type Places } from "../model/gestures";
import type { Box } from "../model/graph";
import { routeThrough } from "../model/routing";
import { boxesIn, insert, move } from "./commands";
import { lightWire, useInteraction } from "./interaction";
import { getScene, settle, showAt } from "./scene";

/** The boxes in the hand as they were at the start, and where they are now. */
let drag: { grabbed: Box; boxes: Box[]; places: Places } | undefined;

/** A selected box brings the rest of the selection along. */
export function startDrag(name: string) {
  const grabbed = getScene().boxes.get(name);
  const selected = boxesIn(getSelection());
  const isSelected = selected.some((box) => box.name === name);
  drag = grabbed && { grabbed, boxes: isSelected ? selected : [grabbed], places: new Map() };
}

export function dragTo(position: Point) {
  if (!drag) return;
  const { grabbed, boxes } = drag;
  const { x, y } = snap(position);
  drag.places = new Map(boxes.map((box) => [box.name, shifted(box, x - grabbed.x, y - grabbed.y)]));
  showAt(drag.places);
  const scene = getScene();
  const mayInsert = boxes.length === 1 && canInsert(scene, grabbed.name);
  lightWire(mayInsert ? routeThrough(scene.routes, { ...grabbed, x, y })?.link.id : undefined);
}

export async function endDrag() {
  if (!drag) return;
  const { grabbed, places } = drag;
  const { links, boxes } = getScene();
  const [box, link] = [boxes.get(grabbed.name), links.find(({ id }) => id === useInteraction.getState().litWire)];
  drag = undefined;
  lightWire();
  if (box && link) await insert(box, link);
  else if (box && (box.x !== grabbed.x || box.y !== grabbed.y)) await move(places);
  settle(places);
}

let nudged: Places | undefined;

/** Moves the selection at once, and saves when the key is let go, so that a held key is one step to undo. */
export function nudge(x: number, y: number) {
  if (!nudged) {
    const ended = new AbortController();
    const save = () => {
      ended.abort();
      if (nudged) void move(nudged);
      nudged = undefined;
    };
    ["keyup", "blur"].forEach((type) => window.addEventListener(type, save, { signal: ended.signal }));
  }
  nudged = new Map(boxesIn(getSelection()).map((box) => [box.name, snap(shifted(box, x, y))]));
  showAt(nudged);
}
