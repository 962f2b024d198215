// Drawing and reshaping, with Leaflet-Geoman. It is given only the chosen fence, however many there are.

import L from "leaflet";
// After Leaflet, which it finds as a global.
import "@geoman-io/leaflet-geoman-free";
import "@geoman-io/leaflet-geoman-free/dist/leaflet-geoman.css";

import styles from "./fences.module.css";
import { metresInPixel } from "./paint";
import { joinParts, NO_PARTS, partsOf, shapeOf, type Parts, type Place, type Shape } from "./shapes";
import { chosenIn, type Drawing } from "./store";

// Or else it would cut the graticule too.
L.PM.setOptIn(true);
// Handles answer only to the pointer, so they are no stops for Tab.
L.Marker.mergeOptions({ keyboard: false });

/** Of a long outline, those nearest to the pointer. */
const MOST_HANDLES = 60;
const NEW_CORRIDOR_PIXELS = 12;
const OUTLINE = { className: styles.outline };
const DRAWING = {
  tooltips: false,
  snappable: false,
  finishOn: "dblclick",
  finishOnEnter: true,
  pathOptions: OUTLINE,
  templineStyle: OUTLINE,
  hintlineStyle: { ...OUTLINE, dashArray: "4 4" },
} as const;
const SHAPES = { polygon: "Polygon", rectangle: "Rectangle", circle: "Circle", corridor: "Line" } as const;

const latLng = ([lng, lat]: Place) => L.latLng(lat, lng);

function layersOf({ parts, metres }: Shape): L.Path[] {
  const options = { ...OUTLINE, pmIgnore: false };
  const circle = metres ? L.circle : L.circleMarker;
  const rings = (polygon: Place[][]) => polygon.map((ring) => ring.map(latLng));
  return [
    ...parts.points.map((point) => circle(latLng(point), { ...options, radius: metres ?? 6 })),
    ...parts.lines.map((line) => L.polyline(line.map(latLng), options)),
    ...parts.polygons.map((polygon) => L.polygon(rings(polygon), options)),
  ];
}

/** Unrounded, so that the server knows the positions that did not move. */
function partsIn(layer: L.Layer): Parts {
  if (layer instanceof L.LayerGroup) return joinParts(layer.getLayers().map(partsIn));
  return partsOf((layer as L.Polygon).toGeoJSON(false).geometry);
}

const radiusOf = (layer: L.Layer) =>
  layer instanceof L.Circle ? Math.max(1, Math.round(layer.getRadius())) : undefined;

function draw(map: L.Map, drawing: Drawing, tool: keyof typeof SHAPES) {
  const reach = () => Number((metresInPixel(map) * NEW_CORRIDOR_PIXELS).toPrecision(1));
  const shapeIn = (layer: L.Layer) => shapeOf(partsIn(layer), radiusOf(layer) ?? reach());
  let working: L.Layer | undefined;

  function follow({ latlng }: L.LeafletMouseEvent) {
    if (!working) return;
    if (working instanceof L.Circle || working instanceof L.Rectangle) {
      return map.hasLayer(working) && drawing.sketch(shapeIn(working));
    }
    const line: Place[] = [...partsIn(working).lines.flat(), [latlng.lng, latlng.lat]];
    const parts = tool === "polygon" ? { polygons: [[[...line, ...line.slice(0, 1)]]] } : { lines: [line] };
    if (line.length > 1) drawing.sketch(shapeOf({ ...NO_PARTS, ...parts }, reach()));
  }
  const start: L.PM.DrawStartEventHandler = ({ workingLayer }) => void (working = workingLayer);
  const finish: L.PM.CreateEventHandler = ({ layer }) => drawing.add(shapeIn(layer.remove()));

  map.on("pm:drawstart", start).on("pm:create", finish);
  map.pm.enableDraw(SHAPES[tool], DRAWING);
  map.on("mousemove", follow);
  return () => {
    map.off("pm:drawstart", start).off("pm:create", finish).off("mousemove", follow);
    map.pm.disableDraw();
  };
}

function reshape(map: L.Map, drawing: Drawing, fence: Shape, tool: "select" | "move") {
  const layers = layersOf(fence);
  let { metres } = fence;
  function shapeAfter(moved: L.Layer) {
    // A radius such as 12.25 is rounded only if its own handle was dragged.
    if (moved instanceof L.Circle && Math.abs(moved.getRadius() - (metres ?? 0)) > metresInPixel(map) / 2) {
      metres = radiusOf(moved);
    }
    return shapeOf(joinParts(layers.map(partsIn)), metres);
  }
  for (const layer of layers) {
    layer.addTo(map);
    layer.pm.setOptions({ snappable: false });
    layer.on("pm:change", () => drawing.sketch(shapeAfter(layer)));
    layer.on("pm:edit", () => drawing.reshape(shapeAfter(layer)));
    if (tool === "move") layer.pm.enableLayerDrag();
    else {
      layer.pm.enable({
        removeVertexOn: "dblclick",
        removeLayerBelowMinVertexCount: false,
        limitMarkersToCount: Math.max(8, Math.ceil(MOST_HANDLES / layers.length)),
      });
    }
  }
  return () => {
    for (const layer of layers) {
      layer.off("pm:change pm:edit");
      layer.pm.disableLayerDrag();
      layer.pm.disable();
      layer.remove();
    }
  };
}

function cut(map: L.Map, drawing: Drawing, { parts, metres }: Shape) {
  const layers = new Set<L.Layer>(layersOf(shapeOf({ ...NO_PARTS, polygons: parts.polygons }, undefined)));
  layers.forEach((layer) => layer.addTo(map));
  let isCut = false;
  const replace: L.PM.CutEventHandler = ({ originalLayer, layer }) => {
    layers.delete(originalLayer);
    layers.add(layer);
    // One cut is told of once for each polygon that it meets.
    if (!isCut) queueMicrotask(finish);
    isCut = true;
  };
  function finish() {
    const left = joinParts([{ ...parts, polygons: [] }, ...[...layers].map(partsIn)]);
    if (Object.values(left).every((all) => all.length === 0)) return drawing.remove();
    drawing.reshape(shapeOf(left, metres));
    drawing.take("select");
  }
  const end = () => queueMicrotask(() => isCut || drawing.take("select"));
  map.on("pm:cut", replace).on("pm:drawend", end);
  map.pm.enableGlobalCutMode({ ...DRAWING, allowSelfIntersection: true });
  return () => {
    map.off("pm:cut", replace).off("pm:drawend", end);
    map.pm.disableGlobalCutMode();
    layers.forEach((layer) => layer.remove());
  };
}

/** Puts the drawing's tool to work on the map, and gives the way to stop it. */
export function startTool(map: L.Map, drawing: Drawing): (() => void) | undefined {
  if (!map.pm) {
    Object.assign(map.options, { pmIgnore: false });
    L.PM.reInitLayer(map as unknown as L.Layer);
  }
  const { tool } = drawing.getState();
  const fence = chosenIn(drawing.getState());
  if (tool === "select" || tool === "move") return fence && reshape(map, drawing, fence, tool);
  return tool === "cut" ? fence && cut(map, drawing, fence) : draw(map, drawing, tool);
}
