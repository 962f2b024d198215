import { bottomOf, boundsOf, centreOf, overlaps, rightOf, topmost, type Point, type Rect, type Size } from "./geometry";

export type Viewport = Point & { zoom: number };

export const ZOOM = { min: 0.02, readable: 0.75, max: 2 };
/** Room for the toolbars, and under a box for its stubs. */
const MARGIN = { side: 48, top: 72, bottom: 64 };

/** How much of a box is drawn: all, its name, or only its colour. */
export type Detail = "full" | "name" | "block";
export const detailAt = (zoom: number): Detail => (zoom >= 0.55 ? "full" : zoom >= 0.22 ? "name" : "block");

export const visibleRect = ({ x, y, zoom }: Viewport, { width, height }: Size): Rect => ({
  x: -x / zoom,
  y: -y / zoom,
  width: width / zoom,
  height: height / zoom,
});

const zoomAcross = (rect: Rect, screen: Size) => (screen.width - 2 * MARGIN.side) / rect.width;

export function centring(rect: Rect, screen: Size, zoom: number): Viewport {
  const { x, y } = centreOf(rect);
  return { x: Math.round(screen.width / 2 - x * zoom), y: Math.round(screen.height / 2 - y * zoom), zoom };
}

export function fitting(rect: Rect, screen: Size): Viewport {
  const down = (screen.height - MARGIN.top - MARGIN.bottom) / rect.height;
  return centring(rect, screen, Math.max(ZOOM.min, Math.min(1, zoomAcross(rect, screen), down)));
}

/** All of a flow if it can be read at that size, and otherwise its top, as large as its width allows. */
export function opening(boxes: readonly Rect[], screen: Size): Viewport {
  const all = boundsOf(boxes);
  const fitted = fitting(all, screen);
  if (fitted.zoom >= ZOOM.readable) return fitted;
  const across = zoomAcross(all, screen);
  const zoom = Math.min(1, Math.max(ZOOM.readable, across));
  const top = { ...centring(all, screen, zoom), y: Math.round(MARGIN.top - all.y * zoom) };
  if (across >= ZOOM.readable) return top;
  const first = topmost(boxes) ?? all;
  return { ...top, x: Math.min(MARGIN.side - all.x * zoom, centring(first, screen, zoom).x) };
}

/** The least pan that brings `rect` into view. */
export function showing(rect: Rect, { x, y, zoom }: Viewport, screen: Size): Viewport {
  const within = (offset: number, least: number, most: number) => Math.round(Math.max(least, Math.min(offset, most)));
  return {
    x: within(x, MARGIN.side / 2 - rect.x * zoom, screen.width - MARGIN.side - rightOf(rect) * zoom),
    y: within(y, MARGIN.top - rect.y * zoom, screen.height - MARGIN.bottom - bottomOf(rect) * zoom),
    zoom,
  };
}

export const showsAny = (boxes: readonly Rect[], viewport: Viewport, screen: Size) =>
  boxes.some((box) => overlaps(box, visibleRect(viewport, screen)));
