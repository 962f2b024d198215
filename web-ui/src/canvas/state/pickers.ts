import { getSelection } from "../../flow";
import { bottomOf, BOX, centredOn, shifted, type Point } from "../model/geometry";
import { isAmbiguous, likelyOrigin, type Destination } from "../model/gestures";
import { inletPoint, outletPoint, ownerOf, type Box, type Origin } from "../model/graph";
import { frameRect, spotInView, toWindow } from "./camera";
import { boxesIn, connect } from "./commands";
import { openPicker } from "./interaction";
import { getScene } from "./scene";

/** Just under the toolbar. */
const corner = (): Point => ({ x: frameRect().left + 12, y: frameRect().top + 48 });

export const boxAround = (point: Point) => centredOn(point, BOX);

function openPalette(
  anchor: Point,
  where: Partial<Destination>,
  isBound: boolean,
  query = "",
  after = where.origin?.from,
) {
  openPicker({ kind: "palette", anchor, query, isBound, after, where: { fallback: spotInView(), ...where } });
}

/** The new processor follows the selected box, or goes into the selected wire. */
export function addToSelection(query = "") {
  const selected = getSelection();
  const [item] = selected.length === 1 ? selected : [];
  const route = getScene().routes.find(
    ({ link: { wire } }) => item?.kind === "wire" && wire.from === item.from && wire.to === item.to,
  );
  if (route) return openPalette(corner(), { link: route.link, at: boxAround(route.label) }, true, query);
  const [box] = item ? boxesIn([item]) : [];
  if (!box || box.outlets.length === 0) return openPalette(corner(), {}, false, query);
  const origin = box.kind === "processor" && box.isSink ? undefined : likelyOrigin(box);
  openPalette(corner(), { origin, fallback: { x: box.x, y: box.y } }, false, query, origin?.from ?? box.name);
}

export const addAt = (point: Point) => openPalette(toWindow(point), { at: boxAround(point) }, false);

/** The new processor takes what comes out of `origin`. `point` is where its wire was let go. */
export function addAfter(origin: Origin, point?: Point) {
  const box = ownerOf(getScene(), origin.from);
  if (!box) return;
  const anchor = toWindow(point ?? shifted(outletPoint(box, origin.from), 0, 40));
  openPalette(anchor, { origin, at: point && shifted(point, -BOX.width / 2, 0) }, true);
}

/** Asks which relationships the wire carries, unless that is plain. */
export function connectAsking(from: string, to: string) {
  const [source, target] = [ownerOf(getScene(), from), ownerOf(getScene(), to)];
  if (!source || !target) return;
  const origin = likelyOrigin(source, from);
  if (!isAmbiguous(source)) return void connect(origin, to);
  openPicker({ kind: "relationships", anchor: toWindow(inletPoint(target, to)), origin, to });
}

export const chooseTarget = (box: Box) =>
  openPicker({ kind: "target", anchor: toWindow({ x: box.x, y: bottomOf(box) }), from: likelyOrigin(box).from });

export const openSearch = () => openPicker({ kind: "search", anchor: corner() });
