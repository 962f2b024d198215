import { expect, test } from "vitest";

import { formatDegrees, multiplesBetween, roundStep, unwrapRing } from "./degrees";

test.each([
  [-6.31, -6.19, 0.03, ["6.30° W", "6.25° W", "6.20° W"]],
  [-40, 40, 12, ["30° W", "0°", "30° E"]],
  [1, 2, 200, []],
])("lines between %d and %d fall on round degrees", (from, to, least, expected) => {
  const { step, decimals } = roundStep(least);
  expect(multiplesBetween(from, to, step).map((it) => formatDegrees(it, "EW", decimals))).toEqual(expected);
});

test.each([
  ["crosses 180°", [170, -170, 175, 170], [170, 190, 175, 170]],
  ["holds a pole", [-180, -60, 60, -180], [-180, -60, 60, 180, 180, -180]],
])("a ring that %s does not jump", (_, longitudes, expected) => {
  expect(unwrapRing(longitudes.map((lng) => [lng, -70])).map(([, lng]) => lng)).toEqual(expected);
});
