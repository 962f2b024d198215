import { replaceEqualDeep } from "@tanstack/react-query";
import { create } from "zustand";

import { catalogQuery, queryClient } from "../../api";
import { getFlow, getOpenGroup, useFlow, useOpenGroup, type Flow } from "../../flow";
import type { Point } from "../model/geometry";
import { canInsert, type Places } from "../model/gestures";
import { graphOf, type Box, type Scene } from "../model/graph";
import { arrange } from "../model/layout";
import { routesOf, type Route } from "../model/routing";

export const getTypes = () => queryClient.getQueryData(catalogQuery.queryKey)?.processors ?? [];

/** Places that the server has not confirmed yet: during a drag, and until its edit is answered. */
const useMoved = create<Places>(() => new Map());

export const showAt = (places: Places) => useMoved.setState((before) => new Map([...before, ...places]), true);

/** Forgets these places, but not those of a later move. */
export const settle = (places: Places) =>
  useMoved.setState((before) => new Map([...before].filter(([name, place]) => places.get(name) !== place)), true);

let saved: { flow: Flow; scene: Scene; chosen: Map<string, Point> } | undefined;

/** The scene as the flow file has it. A box that did not change keeps its identity, and an unpinned one its place. */
function savedScene(flow: Flow, group: string): Scene {
  const before = saved?.flow.name === flow.name && saved.scene.group === group ? saved : undefined;
  if (before?.flow === flow) return before.scene;
  const { shapes, links, pinned } = graphOf(flow, group, getTypes());
  const chosen = new Map(
    shapes.flatMap(({ name }) => (before?.chosen.has(name) ? [[name, before.chosen.get(name)!]] : [])),
  );
  const boxes = arrange(shapes, links, new Map([...chosen, ...pinned]));
  const unpinned = boxes.filter(({ name }) => !pinned.has(name));
  unpinned.forEach((box) => chosen.set(box.name, box));
  const oldLinks = new Map(before?.scene.links.map((link) => [link.id, link]));
  const scene = {
    group,
    boxes: new Map(boxes.map((box) => [box.name, replaceEqualDeep(before?.scene.boxes.get(box.name), box)])),
    links: links.map((link) => replaceEqualDeep(oldLinks.get(link.id), link)),
    unpinned: unpinned.map(({ name }) => name),
  };
  saved = { flow, scene, chosen };
  return scene;
}

export type Drawing = Scene & { routes: readonly Route[] };

let drawn: { scene: Scene; moved: Places; drawing: Drawing } | undefined;

function draw(scene: Scene, moved: Places): Drawing {
  if (drawn?.scene === scene && drawn.moved === moved) return drawn.drawing;
  const boxes = new Map<string, Box>(scene.boxes);
  for (const [name, { x, y }] of moved) {
    const box = boxes.get(name);
    if (box) boxes.set(name, { ...box, x, y });
  }
  const [held] = moved.size === 1 ? moved.keys() : [];
  const loose = held && canInsert(scene, held) ? held : undefined;
  const before = new Map(drawn?.drawing.routes.map((route) => [route.link.id, route]));
  const routes = routesOf({ ...scene, boxes }, loose).map((route) =>
    replaceEqualDeep(before.get(route.link.id), route),
  );
  drawn = { scene, moved, drawing: { ...scene, boxes, routes } };
  return drawn.drawing;
}

/** The open group as it is on the screen. */
export const getScene = () => draw(savedScene(getFlow(), getOpenGroup()), useMoved.getState());
export const useScene = () => draw(savedScene(useFlow(), useOpenGroup()), useMoved());
