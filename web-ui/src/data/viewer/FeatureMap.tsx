import type { Map } from "leaflet";
import { useEffect, useMemo, useState } from "react";

import { featureLayer, showAll } from "../../map/features";
import { MapView } from "../../map/MapView";
import { Callout, formatNumber, plural } from "../../ui";
import { readFeatures } from "../content/geojson";
import type { JsonDocument } from "../content/json";

const MOST_DRAWN = 10_000;

export default function FeatureMap({ json }: { json: JsonDocument }) {
  const [map, setMap] = useState<Map>();
  const { layer, total } = useMemo(() => {
    const features = readFeatures(json);
    return { layer: featureLayer(features.slice(0, MOST_DRAWN)), total: features.length };
  }, [json]);
  useEffect(() => {
    if (!map) return;
    showAll(map, layer);
    layer.addTo(map);
    return () => void layer.remove();
  }, [map, layer]);

  const drawn = layer.getLayers().length;
  const reason = total > MOST_DRAWN ? "" : " The rest are not valid longitudes and latitudes.";
  return (
    <>
      {total === 0 && <Callout banner>There are no shapes to draw.</Callout>}
      {drawn < total && (
        <Callout banner>
          Drawn: {formatNumber(drawn)} of {plural(total, "feature")}.{reason}
        </Callout>
      )}
      <MapView label="Map of the content" onMap={setMap} />
    </>
  );
}
