import type { Geometry } from "geojson";
import { findNodeAtLocation, getNodeValue, parseTree, type Node } from "jsonc-parser";

import type { MapFeature } from "../../map/features";
import type { JsonDocument } from "./json";

const TYPES = /^"(Feature|(Feature|Geometry)Collection|(Multi)?(Point|LineString|Polygon))"$/;

export const isGeoJson = ({ rows }: JsonDocument) =>
  rows.some(({ id, text }) => id === "0$.type" && TYPES.test(text)) &&
  rows.some(({ depth, label }) => depth === 1 && /^(features|geometry|geometries|coordinates)$/.test(label));

function featuresIn(text: string): MapFeature[] {
  const root = parseTree(text);
  if (!root) return [];
  const member = (node: Node, name: string) => findNodeAtLocation(node, [name]);
  const written = (node?: Node) =>
    !node ? "" : node.type === "string" ? String(node.value) : text.slice(node.offset, node.offset + node.length);
  return (member(root, "features")?.children ?? [root]).flatMap((feature) => {
    const geometry = member(feature, "geometry") ?? feature;
    if (!member(geometry, "coordinates") && !member(geometry, "geometries")) return [];
    const members = member(feature, "properties")?.children?.filter(({ type }) => type === "property") ?? [];
    const properties = members.map(({ children = [] }): [string, string] => [
      written(children[0]),
      written(children[1]),
    ]);
    const id = member(feature, "id");
    if (id) properties.unshift(["id", written(id)]);
    return { geometry: getNodeValue(geometry) as Geometry, properties };
  });
}

/** Properties keep their digits. Where the text stops early, the last feature may be only a part, and is left out. */
export function readFeatures({ values, fault }: JsonDocument): MapFeature[] {
  const features = values.flatMap(featuresIn);
  return fault ? features.slice(0, -1) : features;
}
