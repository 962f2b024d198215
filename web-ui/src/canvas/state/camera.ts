import type { ReactFlowInstance } from "@xyflow/react";

import { BOX, boundsOf, centredOn, centreOf, type Point, type Rect, type Size } from "../model/geometry";
import { centring, fitting, opening, showing, showsAny, visibleRect, ZOOM, type Viewport } from "../model/viewport";

type Lens = Pick<ReactFlowInstance, "getViewport" | "setViewport">;

let frame: HTMLElement | null = null;
let lens: Lens | undefined;

export const attachFrame = (element: HTMLElement | null) => void (frame = element);
export const attachLens = (instance: Lens) => void (lens = instance);

export const frameRect = () => frame?.getBoundingClientRect() ?? new DOMRect();
export const focusCanvas = () => frame?.focus({ preventScroll: true });
export const isInCanvas = (target: EventTarget | null) => target instanceof Node && Boolean(frame?.contains(target));

const viewport = (): Viewport => lens?.getViewport() ?? { x: 0, y: 0, zoom: 1 };

export function toCanvas({ clientX, clientY }: { clientX: number; clientY: number }): Point {
  const [{ x, y, zoom }, { left, top }] = [viewport(), frameRect()];
  return { x: (clientX - left - x) / zoom, y: (clientY - top - y) / zoom };
}

/** Where a point on the canvas is in the window, or the nearest to that within the frame. */
export function toWindow(point: Point): Point {
  const [{ x, y, zoom }, { left, top, width, height }] = [viewport(), frameRect()];
  const within = (value: number, most: number) => Math.max(0, Math.min(value, most));
  return { x: left + within(point.x * zoom + x, width), y: top + within(point.y * zoom + y, height) };
}

/** Where a box goes that has no better place: a little above the middle of what is in view. */
export function spotInView(): Point {
  const visible = visibleRect(viewport(), frameRect());
  const { x, y } = centredOn({ x: centreOf(visible).x, y: visible.y + visible.height / 4 }, BOX);
  return { x, y };
}

function glide(to: Viewport, duration = 180) {
  const from = viewport();
  if (Math.abs(from.x - to.x) < 1 && Math.abs(from.y - to.y) < 1 && from.zoom === to.zoom) return;
  const isStill = matchMedia("(prefers-reduced-motion: reduce)").matches;
  return lens?.setViewport(to, { duration: isStill ? 0 : duration, interpolate: "linear" });
}

export const fit = (rects: Rect[]) => glide(fitting(boundsOf(rects), frameRect()));
export const showAfresh = (rects: Rect[]) => glide(opening(rects, frameRect()));
export const keepInView = (rect: Rect) => glide(showing(rect, viewport(), frameRect()));

/** What can be read where it is stays there, so that its surroundings do not jump. */
export function bringIntoView(rect: Rect) {
  const now = viewport();
  if (now.zoom >= ZOOM.readable && showsAny([rect], now, frameRect())) return keepInView(rect);
  return glide(centring(rect, frameRect(), Math.max(now.zoom, 0.9)));
}

export const lookAt = (point: Point) => glide(centring(centredOn(point, BOX), frameRect(), viewport().zoom), 0);

export function zoomTo(zoom: number) {
  const allowed = Math.max(ZOOM.min, Math.min(ZOOM.max, zoom));
  glide(centring(visibleRect(viewport(), frameRect()), frameRect(), allowed), 120);
}

export const zoomIn = () => zoomTo(viewport().zoom * 1.25);
export const zoomOut = () => zoomTo(viewport().zoom / 1.25);

export function panBy(across: number, down: number) {
  const { x, y, zoom } = viewport();
  void lens?.setViewport({ x: x + across, y: y + down, zoom });
}

const storageKey = (flow: string, group: string) => `millrace.viewport.${flow}/${group}`;

export const rememberViewport = (flow: string, group: string, { x, y, zoom }: Viewport) =>
  localStorage.setItem(storageKey(flow, group), [x, y, zoom].join());

/** Where this browser last looked, as long as there is something to see there. */
export function firstViewport(flow: string, group: string, boxes: Rect[], screen: Size): Viewport {
  const [x = NaN, y = NaN, zoom = NaN] = localStorage.getItem(storageKey(flow, group))?.split(",").map(Number) ?? [];
  return showsAny(boxes, { x, y, zoom }, screen) ? { x, y, zoom } : opening(boxes, screen);
}
