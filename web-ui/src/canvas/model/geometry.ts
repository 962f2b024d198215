export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export type Rect = Point & Size;

export const GRID = 16;
export const BOX: Size = { width: 240, height: 64 };
/** Between boxes that stand side by side, and between rows, where a wire's label goes. */
export const GAP: Size = { width: 48, height: 64 };

export const snap = ({ x, y }: Point): Point => ({ x: Math.round(x / GRID) * GRID, y: Math.round(y / GRID) * GRID });
export const shifted = <T extends Point>(it: T, x: number, y: number): T => ({ ...it, x: it.x + x, y: it.y + y });
export const distance = (a: Point, b: Point) => Math.hypot(a.x - b.x, a.y - b.y);

export const rightOf = (rect: Rect) => rect.x + rect.width;
export const bottomOf = (rect: Rect) => rect.y + rect.height;
export const centreOf = (rect: Rect): Point => ({ x: rect.x + rect.width / 2, y: rect.y + rect.height / 2 });

export const centredOn = ({ x, y }: Point, { width, height }: Size): Rect => ({
  x: x - width / 2,
  y: y - height / 2,
  width,
  height,
});

export const grown = ({ x, y, width, height }: Rect, across: number, down = across): Rect => ({
  x: x - across,
  y: y - down,
  width: width + 2 * across,
  height: height + 2 * down,
});

export const overlaps = (a: Rect, b: Rect) =>
  a.x < rightOf(b) && b.x < rightOf(a) && a.y < bottomOf(b) && b.y < bottomOf(a);

export const contains = (rect: Rect, { x, y }: Point) =>
  x >= rect.x && x <= rightOf(rect) && y >= rect.y && y <= bottomOf(rect);

export function boundsOf(rects: readonly Rect[]): Rect {
  if (rects.length === 0) return { x: 0, y: 0, width: 0, height: 0 };
  const x = Math.min(...rects.map((rect) => rect.x));
  const y = Math.min(...rects.map((rect) => rect.y));
  return { x, y, width: Math.max(...rects.map(rightOf)) - x, height: Math.max(...rects.map(bottomOf)) - y };
}

export const topmost = <T extends Point>(items: readonly T[]) => items.toSorted((a, b) => a.y - b.y || a.x - b.x)[0];

export const crowds = (a: Rect, b: Rect) => overlaps(grown(a, GRID, GRID), b);

/** `wanted`, or the nearest place in the same row that is clear of `taken`. */
export function freeSpot(wanted: Rect, taken: readonly Rect[]): Point {
  const start = { ...wanted, ...snap(wanted) };
  const inRow = taken.filter((rect) => crowds({ ...start, x: rect.x }, rect));
  const beside = inRow.flatMap((rect) => [rightOf(rect) + GAP.width, rect.x - GAP.width - start.width]);
  const cost = (x: number) => (x >= start.x ? x - start.x : start.x - x + 1);
  const x = [start.x, ...beside]
    .sort((a, b) => cost(a) - cost(b))
    .find((x) => !inRow.some((rect) => crowds({ ...start, x }, rect)));
  return snap({ x: x ?? start.x, y: start.y });
}

/** Where something of this size goes to follow `box`. */
export const under = (box: Rect, { width, height }: Size): Rect => ({
  x: centreOf(box).x - width / 2,
  y: bottomOf(box) + GAP.height,
  width,
  height,
});
