import type { Map } from "leaflet";

import { boundsOf, cornersOf, type Bounds, type Place, type Shape } from "./shapes";

const CLOSEST = 17;
/** Of the fixes on each side, which may be strays such as 0, 0. */
const STRAYS = 0.02;

const latLngsOf = (bounds: Bounds) => cornersOf(bounds).map(([lng, lat]): [number, number] => [lat, lng]);

export function show(map: Map | undefined, bounds: Bounds) {
  if (!bounds.every(Number.isFinite)) return;
  map?.fitBounds(latLngsOf(bounds), { padding: [48, 48], animate: false, maxZoom: CLOSEST });
}

export const boundsOfAll = (shapes: Shape[]) => boundsOf(shapes.flatMap(({ bounds }) => cornersOf(bounds)));

export function boundsOfMost(places: Place[]): Bounds {
  const skipped = Math.floor(places.length * STRAYS);
  const sorted = (axis: 0 | 1) => places.map((place) => place[axis]).sort((a, b) => a - b);
  const [xs, ys] = [sorted(0), sorted(1)];
  const ends = [xs[skipped], ys[skipped], xs.at(-1 - skipped), ys.at(-1 - skipped)];
  return ends.map((end) => end ?? NaN) as Bounds;
}

/** Leaves the view alone if they are in it, and large enough to work on. */
export function bringIntoView(map: Map | undefined, bounds: Bounds) {
  if (!map) return;
  const corners = latLngsOf(bounds);
  const isLarge = Math.min(map.getBoundsZoom(corners), CLOSEST) - map.getZoom() < 4;
  if (!isLarge || !map.getBounds().contains(corners)) show(map, bounds);
}
