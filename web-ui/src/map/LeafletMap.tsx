import "leaflet/dist/leaflet.css";

import L from "leaflet";
import { useEffect, useEffectEvent, useRef, useState } from "react";

import { addCountries, addGraticule } from "./backdrop";
import { formatDegrees } from "./degrees";
import styles from "./map.module.css";
import type { MapViewProps } from "./MapView";

export default function LeafletMap({ label, onMap }: MapViewProps) {
  const container = useRef<HTMLDivElement>(null);
  const [pointer, setPointer] = useState<L.LatLng>();
  const give = useEffectEvent(onMap);

  useEffect(() => {
    if (!container.current) return;
    // Leaflet throws if a map is removed in the middle of an animated zoom.
    const options = { attributionControl: false, zoomAnimation: false, minZoom: 0, maxZoom: 20 };
    const map = L.map(container.current, options).setView([25, 0], 1);
    L.control.scale({ imperial: false }).addTo(map);
    addCountries(map);
    addGraticule(map);
    map.on("mousemove", ({ latlng }) => setPointer(latlng.wrap())).on("mouseout", () => setPointer(undefined));
    const observer = new ResizeObserver(() => map.invalidateSize());
    observer.observe(container.current);
    give(map);
    return () => {
      give(undefined);
      observer.disconnect();
      map.remove();
    };
  }, []);

  return (
    <div className={styles.frame}>
      <div ref={container} role="application" aria-label={label} className={styles.map} />
      {pointer && (
        <span className={styles.pointer}>
          {formatDegrees(pointer.lat, "NS", 5)}, {formatDegrees(pointer.lng, "EW", 5)}
        </span>
      )}
    </div>
  );
}
