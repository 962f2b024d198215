import type { PointerEvent as ReactPointerEvent } from "react";

import { shortName } from "../../flow";
import { toastError } from "../../ui";
import { contains, distance, grown, type Point } from "../model/geometry";
import { likelyOrigin, originOf, takingOver } from "../model/gestures";
import { inletPoint, outletPoint, ownerOf, type Box } from "../model/graph";
import { frameRect, isInCanvas, panBy, toCanvas } from "./camera";
import { connect, rewire } from "./commands";
import { useInteraction, type Pull } from "./interaction";
import { addAfter, connectAsking } from "./pickers";
import { getScene } from "./scene";

const REACH = 14;
const DRAG_STARTS_AT = 5;
const PANS_WITHIN = 32;

const jointOf = (pull: Pull, box: Box, end: string) => (pull.held === "to" ? inletPoint : outletPoint)(box, end);

/** The box under the hand, and the nearest place on it where the wire may join. */
function aim(pull: Pull, hand: Point, hasLeftHome: boolean): { box?: Box; end?: string } {
  const box = [...getScene().boxes.values()].findLast(
    (box) => box.kind !== "note" && contains(grown(box, REACH), hand),
  );
  if (!box || !hasLeftHome) return { box };
  const gap = (end: string) => distance(jointOf(pull, box, end), hand);
  return { box, end: (pull.held === "to" ? box.inlets : box.outlets).toSorted((a, b) => gap(a) - gap(b))[0] };
}

function refusal(pull: Pull, box: Box) {
  const name = `\`${shortName(box.name)}\``;
  if (box.kind === "group")
    return `${name} has no ${pull.held === "to" ? "input" : "output"} yet. Select it to add one.`;
  return pull.held === "to"
    ? `${name} is a source, so nothing can lead to it.`
    : `Nothing can lead on from ${name} here.`;
}

function drop(pull: Pull, hand: Point, { box, end }: { box?: Box; end?: string }) {
  if (box && !end) return toastError(refusal(pull, box));
  if (pull.held === "from") {
    return box && end && rewire(pull.replaces, takingOver(pull.replaces, box, end), pull.replaces.to);
  }
  const { from, relationships, replaces } = pull;
  if (replaces) return end && rewire(replaces, originOf(replaces), end);
  if (end) return relationships ? connect({ from, relationships }, end) : connectAsking(from, end);
  const source = ownerOf(getScene(), from);
  if (source) addAfter(relationships ? { from, relationships } : likelyOrigin(source, from), hand);
}

function panNearEdges({ clientX, clientY }: { clientX: number; clientY: number }) {
  const { left, right, top, bottom } = frameRect();
  const push = (at: number, low: number, high: number) =>
    at < low + PANS_WITHIN ? 10 : at > high - PANS_WITHIN ? -10 : 0;
  const [across, down] = [push(clientX, left, right), push(clientY, top, bottom)];
  if (across || down) panBy(across, down);
}

/** Draws a wire from a press until the pointer is let go. A press that does not move stays a click. */
export function startPull(press: ReactPointerEvent, pull: Pull) {
  if (press.button !== 0) return;
  const ended = new AbortController();
  const home = pull.held === "to" && !pull.replaces ? ownerOf(getScene(), pull.from) : undefined;
  // A wire leads back into its own box only if it has been away, so that a slip of the hand makes no loop.
  let hasLeftHome = !home;
  let pointer: PointerEvent | undefined;

  function follow(event: PointerEvent) {
    const hand = toCanvas(event);
    hasLeftHome ||= !home || !contains(grown(home, REACH * 2), hand);
    const aimed = aim(pull, hand, hasLeftHome);
    const over = hasLeftHome ? aimed.box?.name : undefined;
    useInteraction.setState({ pull: { ...pull, hand, over, end: aimed.end } });
    return { hand, aimed };
  }

  function eachFrame() {
    if (ended.signal.aborted) return;
    if (pointer) {
      panNearEdges(pointer);
      follow(pointer);
    }
    requestAnimationFrame(eachFrame);
  }

  function stop() {
    ended.abort();
    useInteraction.setState({ pull: undefined });
  }

  const on = <K extends keyof WindowEventMap>(type: K, listener: (event: WindowEventMap[K]) => void) =>
    window.addEventListener(type, listener, { signal: ended.signal, capture: true });
  on("pointermove", (event) => {
    const travelled = Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY);
    if (pointer || travelled > DRAG_STARTS_AT) pointer = event;
  });
  on("pointerup", (event) => {
    const last = pointer && follow(event);
    stop();
    if (!last) return;
    swallowClick();
    const isOnCanvas = isInCanvas(document.elementFromPoint(event.clientX, event.clientY));
    if (hasLeftHome && isOnCanvas) void drop(pull, last.hand, last.aimed);
  });
  on("pointercancel", stop);
  on("keydown", (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    stop();
  });
  eachFrame();
}

/** The browser ends a drag with a click on whatever holds both of its ends, which would change the selection. */
function swallowClick() {
  const signal = AbortSignal.timeout(0);
  window.addEventListener("click", (event) => event.stopPropagation(), { capture: true, once: true, signal });
}
