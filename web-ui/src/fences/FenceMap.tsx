import { useQuery } from "@tanstack/react-query";
import type { LeafletMouseEvent, Map } from "leaflet";
import { useEffect, useEffectEvent, useMemo, useRef, useState } from "react";
import { useStore } from "zustand";

import { useBaseMap } from "../map/baseMap";
import { MapView } from "../map/MapView";
import { Button, formatDateTime, formatNumber, Message, messageOf, useTheme } from "../ui";
import styles from "./fences.module.css";
import { startTool } from "./geoman";
import { keepPainted, metresInPixel, paintChosen, paintFences, paintFixes } from "./paint";
import { readFixes, type Subject } from "./queries";
import { heldByAny, holds, pickAt, type Place } from "./shapes";
import { chosenIn, type Drawing } from "./store";
import { Toolbar } from "./Toolbar";
import { boundsOfAll, boundsOfMost, show } from "./view";

const REFRESH = 3000;
const NEAR_PIXELS = 7;
/** Leaflet's own shapes are at 400, and its handles at 600. */
const LAYERS = { fences: 380, chosen: 390, fixes: 450 };

interface FenceMapProps {
  subject: Subject;
  drawing: Drawing;
  map: Map | undefined;
  onMap: (map: Map | undefined) => void;
}

export function FenceMap({ subject, drawing, map, onMap }: FenceMapProps) {
  const state = useStore(drawing);
  const { fences, others, chosen, tool, generation, sketch } = state;
  const theme = useTheme();
  const recent = useQuery({
    queryKey: ["fixes", subject],
    queryFn: ({ signal }) => readFixes(subject, signal),
    refetchInterval: REFRESH,
    gcTime: 0,
  });
  const fixes = recent.data?.fixes;
  const places = useMemo(() => fixes?.map((fix): Place => [fix.longitude, fix.latitude]) ?? [], [fixes]);

  // Only the shape in hand is tested and painted again as the pointer moves.
  const inHand = sketch ?? chosenIn(state);
  const inOthers = useMemo(() => heldByAny(others, places), [places, others]);
  const isInside = useMemo(
    () => places.map((place, index) => inOthers[index] || (inHand !== undefined && holds(inHand, place))),
    [places, inOthers, inHand],
  );
  useEffect(() => map && keepPainted(map, LAYERS.fences, (sheet) => paintFences(sheet, others)), [map, others, theme]);
  useEffect(
    () => map && keepPainted(map, LAYERS.chosen, (sheet) => inHand && paintChosen(sheet, inHand)),
    [map, inHand, theme],
  );
  useEffect(
    () => map && keepPainted(map, LAYERS.fixes, (sheet) => paintFixes(sheet, places, isInside)),
    [map, places, isInside, theme],
  );
  useEffect(() => map && startTool(map, drawing), [map, drawing, tool, generation]);

  const placed = useRef<Map>(undefined);
  useEffect(() => {
    if (!map || placed.current === map || fences.length + places.length === 0) return;
    placed.current = map;
    if (!sketch) show(map, fences.length > 0 ? boundsOfAll(fences) : boundsOfMost(places));
  }, [map, fences, places, sketch]);

  const [hovered, setHovered] = useState<{ left: number; top: number; words: string[] }>();
  const onClick = useEffectEvent(({ latlng, target }: LeafletMouseEvent) => {
    // The end of a drag is a click too.
    if (tool !== "select" && (tool !== "move" || drawing.getState().sketch)) return;
    const { key } = pickAt(fences, [latlng.lng, latlng.lat], NEAR_PIXELS * metresInPixel(target)) ?? {};
    if (key !== chosen) drawing.choose(key);
  });
  const onMove = useEffectEvent(({ containerPoint: at, target }: LeafletMouseEvent) => {
    const pixelsTo = ([lng, lat]: Place) => at.distanceTo((target as Map).latLngToContainerPoint([lat, lng]));
    const index = sketch ? -1 : places.findIndex((place) => pixelsTo(place) < NEAR_PIXELS);
    const fix = fixes?.[index];
    const words = [fix?.id, fix?.at && formatDateTime(fix.at), isInside[index] ? "Inside" : "Outside"];
    setHovered(fix && { left: at.x, top: at.y, words: words.flatMap((word) => word || []) });
  });
  useEffect(() => {
    const handlers = {
      click: (event: LeafletMouseEvent) => onClick(event),
      mousemove: (event: LeafletMouseEvent) => onMove(event),
      mouseout: () => setHovered(undefined),
    };
    // A double click ends a shape, or removes a corner.
    map?.on(handlers).doubleClickZoom.disable();
    return () => void map?.off(handlers);
  }, [map]);

  const inside = isInside.filter(Boolean).length;
  const problem = recent.error ?? recent.data?.problem;
  const hasStreets = useBaseMap()?.tiles !== null;
  return (
    <div className={styles.stage}>
      <Toolbar drawing={drawing} onShowAll={() => show(map, boundsOfAll(fences))} />
      <div className={styles.map}>
        <MapView label="Map of the fences" onMap={onMap} />
        {hovered && (
          <div role="tooltip" className={styles.hovered} style={{ left: hovered.left, top: hovered.top }}>
            {hovered.words.map((word, index) => (
              <span key={index}>{word}</span>
            ))}
          </div>
        )}
      </div>
      <div className={styles.legend}>
        <span className="muted">Recent fixes</span>
        {places.length > 0 && (
          <>
            <span className={styles.inside}>{formatNumber(inside)} inside</span>
            <span className={styles.outside}>{formatNumber(places.length - inside)} outside</span>
            <Button size="sm" variant="ghost" onClick={() => show(map, boundsOfMost(places))}>
              Zoom to fixes
            </Button>
          </>
        )}
        <span className={`${styles.aside} truncate`}>
          {problem ? (
            <Message text={(places.length > 0 ? "Some are not shown. " : "") + messageOf(problem)} />
          ) : (
            fixes?.length === 0 && "None yet. They appear once data reaches this processor."
          )}
        </span>
        {!hasStreets && (
          <span className={styles.tip}>
            For streets, start the server with <code>--map-tiles</code>
          </span>
        )}
      </div>
    </div>
  );
}
