// Fences and fixes are painted on canvases, as a Leaflet layer for each would not keep up with thousands.

import L from "leaflet";

import { readToken } from "../ui";
import type { Fence } from "./fences";
import { metresInDegree, type Place, type Shape } from "./shapes";

export interface Sheet {
  context: CanvasRenderingContext2D;
  width: number;
  height: number;
  x: (longitude: number) => number;
  y: (latitude: number) => number;
  pixelsInDegree: number;
}

/** Painted beyond each side of the view, so that a short pan shows no edge. */
const MARGIN = 200;
const MOST_LABELS = 80;

const pixelsInDegree = (map: L.Map) => (256 * 2 ** map.getZoom()) / 360;
export const metresInPixel = (map: L.Map) => metresInDegree(map.getCenter().lat)[0] / pixelsInDegree(map);

/** Keeps a canvas in a pane of its own painted, until the function that it gives is called. */
export function keepPainted(map: L.Map, zIndex: number, paint: (sheet: Sheet) => void) {
  const name = `canvas${zIndex}`;
  const pane = map.getPane(name) ?? map.createPane(name);
  Object.assign(pane.style, { zIndex, pointerEvents: "none" });
  const canvas = pane.querySelector("canvas") ?? L.DomUtil.create("canvas", "", pane);

  function repaint() {
    const [corner, scale] = [map.containerPointToLayerPoint([-MARGIN, -MARGIN]), pixelsInDegree(map)];
    const { x: width, y: height } = map.getSize().add([2 * MARGIN, 2 * MARGIN]);
    const origin = corner.add(map.getPixelOrigin());
    L.DomUtil.setPosition(canvas, corner);
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    const context = canvas.getContext("2d");
    if (!context) return;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.lineCap = context.lineJoin = "round";
    const mercator = (latitude: number) =>
      Math.atanh(Math.sin((Math.min(89, Math.max(-89, latitude)) * Math.PI) / 180));
    const x = (longitude: number) => (longitude + 180) * scale - origin.x;
    const y = (latitude: number) => (180 - (mercator(latitude) * 180) / Math.PI) * scale - origin.y;
    paint({ context, width, height, x, y, pixelsInDegree: scale });
  }

  repaint();
  map.on("moveend", repaint);
  return () => void map.off("moveend", repaint);
}

function trace({ context, x, y }: Sheet, line: Place[]) {
  line.forEach((place, index) => context[index === 0 ? "moveTo" : "lineTo"](x(place[0]), y(place[1])));
}

function paintShape(sheet: Sheet, { parts, metres = 0, bounds }: Shape, opacity: number) {
  const { context, x, y } = sheet;
  const reach = (metres * sheet.pixelsInDegree) / metresInDegree((bounds[1] + bounds[3]) / 2)[0];
  context.beginPath();
  for (const line of parts.lines) trace(sheet, line);
  if (parts.lines.length > 0 && reach > 0)
    Object.assign(context, { globalAlpha: opacity * 2, lineWidth: 2 * reach }).stroke();
  if (parts.lines.length > 0) Object.assign(context, { globalAlpha: 1, lineWidth: 1 }).stroke();
  context.beginPath();
  for (const ring of parts.polygons.flat()) trace(sheet, ring);
  for (const point of parts.points) {
    context.moveTo(x(point[0]) + Math.max(reach, 3), y(point[1]));
    context.arc(x(point[0]), y(point[1]), Math.max(reach, 3), 0, 2 * Math.PI);
  }
  context.globalAlpha = opacity;
  context.fill(parts.points.length > 0 ? "nonzero" : "evenodd");
  context.globalAlpha = 1;
  context.stroke();
}

function paintLabel({ context, x, y }: Sheet, { name, bounds: [west, south, east, north] }: Fence) {
  if (context.measureText(name).width > x(east) - x(west)) return;
  const at = [(x(west) + x(east)) / 2, (y(south) + y(north)) / 2] as const;
  context.strokeText(name, ...at);
  context.fillText(name, ...at);
}

export function paintFences(sheet: Sheet, fences: Fence[]) {
  const { context, x, y, width, height } = sheet;
  context.fillStyle = context.strokeStyle = readToken("--hue-indigo");
  context.globalAlpha = 0.45;
  const large: Fence[] = [];
  for (const fence of fences) {
    const [left, top, right, bottom] = [x(fence.bounds[0]), y(fence.bounds[3]), x(fence.bounds[2]), y(fence.bounds[1])];
    if (right < 0 || bottom < 0 || left > width || top > height) continue;
    const isSpeck = right - left < 5 && bottom - top < 5 && (fence.metres || fence.parts.points.length === 0);
    if (isSpeck) context.fillRect(left, top, Math.max(1.5, right - left), Math.max(1.5, bottom - top));
    else large.push(fence);
  }
  for (const fence of large) paintShape(sheet, fence, 0.09);
  if (large.length > MOST_LABELS) return;
  Object.assign(context, {
    font: `${readToken("--weight-medium")} ${readToken("--text-xs")} ${readToken("--font-sans")}`,
    textAlign: "center",
    textBaseline: "middle",
    lineWidth: 3,
    strokeStyle: readToken("--surface"),
    fillStyle: readToken("--text-muted"),
  });
  for (const fence of large) paintLabel(sheet, fence);
}

export function paintChosen(sheet: Sheet, shape: Shape) {
  sheet.context.fillStyle = sheet.context.strokeStyle = readToken("--accent");
  paintShape(sheet, shape, 0.16);
}

/** Those inside are solid and those outside hollow, so that colour is not the only sign. */
export function paintFixes({ context, x, y }: Sheet, places: Place[], isInside: boolean[]) {
  const surface = readToken("--surface");
  const inside = { fillStyle: readToken("--state-running"), strokeStyle: surface, lineWidth: 1 };
  const outside = { fillStyle: surface, strokeStyle: readToken("--state-retrying"), lineWidth: 2 };
  for (const side of [true, false]) {
    Object.assign(context, side ? inside : outside);
    for (const place of places.filter((_, index) => isInside[index] === side)) {
      context.beginPath();
      context.arc(x(place[0]), y(place[1]), side ? 4 : 3, 0, 2 * Math.PI);
      context.fill();
      context.stroke();
    }
  }
}
