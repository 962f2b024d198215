const STEPS = [90, 30, 10, 5, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0005, 0.0002, 0.0001];

/** `53.35° N` */
export function formatDegrees(degrees: number, sides: "NS" | "EW", decimals: number) {
  const size = Math.abs(degrees).toFixed(decimals);
  return Number(size) === 0 ? `${size}°` : `${size}° ${sides[degrees > 0 ? 0 : 1]}`;
}

/** The smallest round step that is at least `least` degrees, and the decimals that it needs. */
export function roundStep(least: number) {
  const step = STEPS.findLast((step) => step >= least) ?? 90;
  return { step, decimals: String(step).split(".")[1]?.length ?? 0 };
}

export function multiplesBetween(from: number, to: number, step: number) {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, nth) => (first + nth) * step);
}

/** Lets a ring run on past 180°, where it would otherwise jump across the whole map. */
export function unwrapRing(ring: number[][]): [lat: number, lng: number][] {
  let last = ring[0]?.[0] ?? 0;
  const points = ring.map(([lng = 0, lat = 0]): [number, number] => {
    last = lng + 360 * Math.round((last - lng) / 360);
    return [lat, last];
  });
  const [lat = 0, start = last] = points[0] ?? [];
  const pole = Math.sign(lat) * 90;
  // A ring that goes right round the world holds a pole.
  return Math.abs(last - start) > 180 ? [...points, [pole, last], [pole, start]] : points;
}
