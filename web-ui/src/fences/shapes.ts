import type { Geometry, Position } from "geojson";

export type Place = [longitude: number, latitude: number];
export type Bounds = [west: number, south: number, east: number, north: number];

/** Any geometry, taken apart. Rings are closed. */
export interface Parts {
  points: Place[];
  lines: Place[][];
  polygons: Place[][][];
}

export interface Shape {
  parts: Parts;
  /** How far its points and lines reach. */
  metres: number | undefined;
  /** With that reach. */
  bounds: Bounds;
}

export const NO_PARTS: Parts = { points: [], lines: [], polygons: [] };

export const joinParts = (all: Parts[]): Parts => ({
  points: all.flatMap(({ points }) => points),
  lines: all.flatMap(({ lines }) => lines),
  polygons: all.flatMap(({ polygons }) => polygons),
});

export function partsOf(geometry: Geometry): Parts {
  if (geometry.type === "GeometryCollection") return joinParts(geometry.geometries.map(partsOf));
  const kind = geometry.type.endsWith("Point") ? "points" : geometry.type.endsWith("Polygon") ? "polygons" : "lines";
  return { ...NO_PARTS, [kind]: geometry.type.startsWith("Multi") ? geometry.coordinates : [geometry.coordinates] };
}

export function geometryOf({ points, lines, polygons }: Parts): Geometry {
  const kinds = Object.entries({ Point: points, LineString: lines, Polygon: polygons });
  const geometries = kinds
    .filter(([, all]) => all.length > 0)
    .map(([type, all]) =>
      all.length > 1 ? { type: `Multi${type}`, coordinates: all } : { type, coordinates: all[0] },
    );
  return (geometries.length === 1 ? geometries[0] : { type: "GeometryCollection", geometries }) as Geometry;
}

/** The length of a degree of longitude, and of latitude, on the WGS 84 ellipsoid. */
export function metresInDegree(latitude: number): [number, number] {
  const [equator, eccentricity2, angle] = [111_319.4908, 0.00669438, (latitude * Math.PI) / 180];
  const curve = 1 - eccentricity2 * Math.sin(angle) ** 2;
  return [(equator * Math.cos(angle)) / Math.sqrt(curve), (equator * (1 - eccentricity2)) / curve ** 1.5];
}

export function boundsOf(places: Position[]): Bounds {
  let [west, south, east, north] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const [x = 0, y = 0] of places) {
    [west, south, east, north] = [Math.min(west, x), Math.min(south, y), Math.max(east, x), Math.max(north, y)];
  }
  return [west, south, east, north];
}

export const cornersOf = ([west, south, east, north]: Bounds): Place[] => [
  [west, south],
  [east, north],
];

function widened([west, south, east, north]: Bounds, metres: number): Bounds {
  const [across, up] = metresInDegree(Math.max(Math.abs(south), Math.abs(north)));
  return [west - metres / across, south - metres / up, east + metres / across, north + metres / up];
}

export const hasReach = ({ points, lines }: Parts) => points.length + lines.length > 0;

export function shapeOf(parts: Parts, given: number | undefined): Shape {
  const metres = hasReach(parts) ? given : undefined;
  const bounds = boundsOf([...parts.points, ...parts.lines.flat(), ...parts.polygons.flat(2)]);
  return { parts, metres, bounds: metres ? widened(bounds, metres) : bounds };
}

export function kindOf({ parts: { points, lines, polygons }, metres }: Shape) {
  if ([points, lines, polygons].filter((all) => all.length > 0).length > 1) return "Mixed";
  if (points.length > 0) return metres ? "Circle" : "Point";
  if (lines.length > 0) return metres ? "Corridor" : "Line";
  return "Polygon";
}

function isInRings(rings: Place[][], [x, y]: Place) {
  let isInside = false;
  for (const ring of rings) {
    ring.forEach((to, index) => {
      const from = ring[index - 1] ?? to;
      if (from[1] > y === to[1] > y) return;
      if (x < from[0] + ((y - from[1]) * (to[0] - from[0])) / (to[1] - from[1])) isInside = !isInside;
    });
  }
  return isInside;
}

function metresToEdge(place: Place, from: Place, to: Place) {
  const [across, up] = metresInDegree((2 * place[1] + from[1] + to[1]) / 4);
  const [x, y] = [(place[0] - from[0]) * across, (place[1] - from[1]) * up];
  const [dx, dy] = [(to[0] - from[0]) * across, (to[1] - from[1]) * up];
  const along = Math.min(1, Math.max(0, (x * dx + y * dy) / (dx * dx + dy * dy) || 0));
  return Math.hypot(x - along * dx, y - along * dy);
}

/** For colouring and picking: distances are taken on a plane. `slack` is metres to add round points and lines. */
export function holds({ parts, metres = 0, bounds }: Shape, place: Place, slack = 0) {
  const box = slack > 0 ? widened(bounds, slack) : bounds;
  if (place[0] < box[0] || place[1] < box[1] || place[0] > box[2] || place[1] > box[3]) return false;
  const isNear = (from: Place, to: Place) => metresToEdge(place, from, to) <= metres + slack;
  return (
    parts.polygons.some((rings) => isInRings(rings, place)) ||
    parts.points.some((point) => isNear(point, point)) ||
    parts.lines.some((line) => line.some((to, index) => isNear(line[index - 1] ?? to, to)))
  );
}

/** For each place, whether any shape holds it. Each shape tries only the places between its sides. */
export function heldByAny(shapes: Shape[], places: Place[]): boolean[] {
  const isHeld = places.map(() => false);
  const eastward = places.map((place, index) => ({ place, index })).sort((a, b) => a.place[0] - b.place[0]);
  for (const shape of shapes) {
    let [first, end] = [0, eastward.length];
    while (first < end) {
      const middle = (first + end) >> 1;
      if ((eastward[middle]?.place[0] ?? 0) < shape.bounds[0]) first = middle + 1;
      else end = middle;
    }
    for (let next = eastward[first]; next && next.place[0] <= shape.bounds[2]; next = eastward[++first]) {
      isHeld[next.index] ||= holds(shape, next.place);
    }
  }
  return isHeld;
}

/** The smallest of those at a place, so that one within another can be picked. */
export function pickAt<T extends Shape>(shapes: T[], place: Place, slack: number): T | undefined {
  const size = ({ bounds: [west, south, east, north] }: Shape) => (east - west) * (north - south);
  return shapes.filter((shape) => holds(shape, place, slack)).sort((a, b) => size(a) - size(b))[0];
}
