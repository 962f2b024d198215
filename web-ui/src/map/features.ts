import type { Geometry } from "geojson";
import L from "leaflet";

import styles from "./map.module.css";

export interface MapFeature {
  geometry: Geometry;
  /** For its pop-up, where they are shown as text. */
  properties: [name: string, value: string][];
}

/** A single point is shown with its country round it. */
const POINT_ZOOM = 6;

function propertyList(properties: MapFeature["properties"]) {
  const element = (tag: string, textContent: string) => Object.assign(document.createElement(tag), { textContent });
  if (properties.length === 0) return element("span", "No properties");
  const list = Object.assign(document.createElement("dl"), { className: styles.properties });
  for (const [name, value] of properties) list.append(element("dt", name), element("dd", value));
  return list;
}

function shapeOf({ geometry, properties }: MapFeature): L.Layer[] {
  try {
    const shape = L.geoJSON(geometry, {
      style: (feature) => ({ className: feature?.geometry.type.endsWith("Point") ? styles.point : styles.shape }),
      pointToLayer: (_, at) => L.circleMarker(at, { radius: 5 }),
    });
    const isOnEarth = L.latLngBounds([-90, -360], [90, 360]).contains(shape.getBounds());
    return isOnEarth ? [shape.bindPopup(() => propertyList(properties), { maxHeight: 160, minWidth: 160 })] : [];
  } catch {
    return [];
  }
}

/** One layer for each feature. Those whose geometry is broken, or is not in degrees, are left out. */
export const featureLayer = (features: MapFeature[]) => L.featureGroup(features.flatMap(shapeOf));

export function showAll(map: L.Map, layer: L.FeatureGroup) {
  const bounds = layer.getBounds();
  if (!bounds.isValid()) return;
  const isPoint = bounds.getNorthEast().equals(bounds.getSouthWest());
  map.fitBounds(bounds, { padding: [20, 20], animate: false, maxZoom: isPoint ? POINT_ZOOM : undefined });
}
