import { bottomOf, centredOn, centreOf, contains, distance, GAP, grown, overlaps, rightOf } from "./geometry";
import type { Point, Rect } from "./geometry";
import { inletPoint, outletPoint, type Box, type Link, type Scene } from "./graph";

/** How a wire is drawn. */
export interface Route {
  link: Link;
  /** From its start to its end. */
  points: Point[];
  path: string;
  label: Point;
}

const CLEARANCE = 24;
const CORNER = 12;
/** A wire ends in a straight run, for its arrow. */
const TIP = 8;

/** The nearest `x` to the first of `wanted` at which a vertical line misses all of `boxes`. */
function laneAmong(boxes: Rect[], wanted: number[]): number {
  const near = wanted[0] ?? 0;
  const beside = boxes.flatMap((box) => [rightOf(box) + CLEARANCE, box.x - CLEARANCE]);
  beside.sort((a, b) => Math.abs(a - near) - Math.abs(b - near));
  const isClear = (x: number) => boxes.every((box) => x <= box.x - CLEARANCE / 2 || x >= rightOf(box) + CLEARANCE / 2);
  return [...wanted, ...beside].find(isClear) ?? near;
}

function downward(start: Point, end: Point, boxes: Rect[]): Point[] {
  const between = boxes.filter((box) => box.y >= start.y + TIP && bottomOf(box) <= end.y - TIP);
  const [left, right] = [Math.min(start.x, end.x), Math.max(start.x, end.x)];
  if (!between.some((box) => box.x - CLEARANCE < right && rightOf(box) + CLEARANCE > left)) return [start, end];
  const x = laneAmong(between, [start.x, end.x]);
  const turn = Math.min(GAP.height, (end.y - start.y) / 3);
  return [start, { x, y: start.y + turn }, { x, y: end.y - turn }, end];
}

/** The stretch of a downward wire that takes its label: its lane, or a bend where the lane is close to a box. */
function roomiest(points: Point[], boxes: Rect[]): [Point, Point] {
  const [start, top, foot, end] = points as [Point, Point, Point?, Point?];
  if (!foot || !end) return [start, top];
  const room = centredOn(along(top, foot, 0.5), { width: 5 * CLEARANCE, height: CLEARANCE });
  if (!boxes.some((box) => box.width > 0 && overlaps(box, room))) return [top, foot];
  return top.x === start.x ? [foot, end] : [start, top];
}

/** Wires that share one end share a rail near it, and each has its label on its own branch. */
function branching(start: Point, end: Point, fansOut: boolean) {
  const [rail, label] = [16, 27];
  const y = fansOut ? start.y + rail : end.y - rail;
  return {
    points: [start, { x: start.x, y }, { x: end.x, y }, end],
    label: fansOut ? { x: end.x, y: end.y - label } : { x: start.x, y: start.y + label },
  };
}

/**
 * Round the side and in at the top. At a processor it keeps to the near corner, clear of the wires that pass down the
 * middle; a port has only its one place.
 */
function roundabout(start: Point, end: Point, source: Box, target: Box, boxes: Rect[]): Point[] {
  const isRightward = target.x >= rightOf(source);
  const side = isRightward ? rightOf(source) : source.x;
  const isFromSide = source.kind === "processor";
  const [low, high] = [isFromSide ? centreOf(source).y : start.y + CLEARANCE, end.y - CLEARANCE];
  const between = boxes.filter((box) => box.y < low && bottomOf(box) > high);
  const x = laneAmong(between, [side + (isRightward ? CLEARANCE : -CLEARANCE)]);
  const out = isFromSide ? [{ x: x > source.x ? rightOf(source) : source.x, y: low }] : [start, { ...start, y: low }];
  const corner = x < end.x ? target.x + CLEARANCE : rightOf(target) - CLEARANCE;
  const entry = target.kind === "processor" ? corner : end.x;
  return [...out, { x, y: low }, { x, y: high }, { x: entry, y: high }, { x: entry, y: end.y }];
}

const at = ({ x, y }: Point) => `${x} ${y}`;

export function curveThrough(points: Point[]): string {
  return points
    .map((to, index) => {
      const from = points[index - 1];
      if (!from) return `M${at(to)}`;
      const y = index === points.length - 1 ? to.y - TIP : to.y;
      const reach = Math.max((y - from.y) * 0.6, Math.min(Math.abs(to.x - from.x) / 4, 36));
      return `C${from.x} ${from.y + reach} ${to.x} ${y - reach} ${to.x} ${y}V${to.y}`;
    })
    .join("");
}

function cornersThrough(points: Point[]): string {
  const toward = (from: Point, to: Point) => {
    const share = Math.min(0.5, CORNER / (distance(from, to) || 1));
    return { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
  };
  return points
    .map((point, index) => {
      const [before, after] = [points[index - 1], points[index + 1]];
      if (!before || !after) return `${before ? "L" : "M"}${at(point)}`;
      return `L${at(toward(point, before))}Q${at(point)} ${at(toward(point, after))}`;
    })
    .join("");
}

/** A point on the curve between two points, from 0 to 1. */
function along(from: Point, to: Point, t: number): Point {
  const across = t * t * (3 - 2 * t);
  const down = 1.8 * t * (1 - t) ** 2 + 1.2 * t * t * (1 - t) + t ** 3;
  return { x: from.x + (to.x - from.x) * across, y: from.y + (to.y - from.y) * down };
}

/** Finds each label a place that no earlier one has. */
function labeller() {
  const height = 20;
  const rows = new Map<number, Rect[]>();
  const rowOf = ({ y }: Point) => Math.floor(y / height);
  const isFree = (rect: Rect) =>
    [-1, 0, 1].every((step) => !rows.get(rowOf(rect) + step)?.some((other) => overlaps(rect, other)));
  return (from: Point, to: Point, words: string): Point => {
    const size = { width: Math.min(words.length * 6, 120) + 44, height };
    const places = [0.5, 0.64, 0.36, 0.78, 0.22].map((t) => centredOn(along(from, to, t), size));
    const place = places.find(isFree) ?? places[0]!;
    rows.set(rowOf(place), [...(rows.get(rowOf(place)) ?? []), place]);
    return centreOf(place);
  };
}

function tally(links: readonly Link[], end: "from" | "to") {
  const counts = new Map<string, number>();
  links.forEach(({ wire }) => counts.set(wire[end], (counts.get(wire[end]) ?? 0) + 1));
  return counts;
}

/** Wires step round every box but `loose`, which may be on its way into one of them. */
export function routesOf(scene: Scene, loose?: string): Route[] {
  const obstacles: Rect[] = [...scene.boxes.values()].filter(({ name }) => name !== loose);
  const placeLabel = labeller();
  const [leaving, arriving] = [tally(scene.links, "from"), tally(scene.links, "to")];

  function routeOf(link: Link): Route {
    const [source, target] = [scene.boxes.get(link.source), scene.boxes.get(link.target)] as [Box, Box];
    const [start, end] = [outletPoint(source, link.wire.from), inletPoint(target, link.wire.to)];
    const words = link.wire.relationships.join(", ");
    if (end.y > start.y) {
      const points = downward(start, end, obstacles);
      const [fansOut, fansIn] = [leaving.get(link.wire.from)! > 1, arriving.get(link.wire.to)! > 1];
      if (points.length === 2 && end.y - start.y >= GAP.height && fansOut !== fansIn) {
        const { points, label } = branching(start, end, fansOut);
        return { link, points, path: cornersThrough(points), label: placeLabel(label, label, words) };
      }
      return { link, points, path: curveThrough(points), label: placeLabel(...roomiest(points, obstacles), words) };
    }
    const points = roundabout(start, end, source, target, obstacles);
    const [foot, head, over] = points.slice(-4) as [Point, Point, Point];
    // So that the next loop takes another lane. Its label goes on top, since one at its side could lie under a box.
    obstacles.push({ ...head, width: 0, height: foot.y - head.y });
    return { link, points, path: cornersThrough(points), label: placeLabel(head, over, words) };
  }

  // Self-loops go first, and so get the inner lanes.
  const routes = new Map(scene.links.filter((it) => it.source === it.target).map((link) => [link, routeOf(link)]));
  return scene.links.map((link) => routes.get(link) ?? routeOf(link));
}

function samplesOf({ points }: Route): Point[] {
  return points.slice(1).flatMap((to, index) => {
    const from = points[index]!;
    const count = Math.min(Math.ceil(distance(from, to) / CLEARANCE) + 1, 200);
    return Array.from({ length: count }, (_, step) => along(from, to, (step + 0.5) / count));
  });
}

/** The wire that passes nearest to the middle of `rect`, of those that pass through it. */
export function routeThrough(routes: readonly Route[], rect: Rect): Route | undefined {
  const [area, centre] = [grown(rect, -rect.width / 6, 0), centreOf(rect)];
  const hits = routes.flatMap((route) =>
    samplesOf(route)
      .filter((point) => contains(area, point))
      .map((point) => ({ route, gap: distance(point, centre) })),
  );
  return hits.sort((a, b) => a.gap - b.gap)[0]?.route;
}
