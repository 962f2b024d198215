import type { Schema } from "../../api";
import { fullName, shortName } from "../../flow/tree";
import type { Wire } from "../../flow/wires";
import { bottomOf, boundsOf, BOX, crowds, freeSpot, GAP, shifted, snap, topmost, under } from "./geometry";
import type { Point, Rect, Size } from "./geometry";
import {
  ownerOf,
  rectsOf,
  type Box,
  type Graph,
  type Link,
  type Origin,
  type ProcessorType,
  type Scene,
} from "./graph";
import { arrange } from "./layout";
import { wordsIn } from "./ranking";
import { mainFirst, mainOf } from "./relationships";

type Edit = Schema["Edit"];
export type Places = ReadonlyMap<string, Point>;

/** Moves boxes, and writes down where the unpinned ones stand, so that no later change rearranges them. */
export function placing(scene: Scene, places: Places = new Map()): Edit[] {
  const standing = scene.unpinned.map((name) => [name, scene.boxes.get(name)!] as const);
  const positions = [...standing, ...places].map(([name, { x, y }]) => [name, [x, y]]);
  return positions.length > 0 ? [{ op: "place", positions: Object.fromEntries(positions) }] : [];
}

/** `wanted`, or with a number after it. Processors, groups and outputs share one set of names. */
export function freeName(siblings: Iterable<string>, wanted: string): string {
  const taken = new Set([...siblings].map(shortName));
  let name = wanted;
  for (let count = 2; taken.has(name); count++) name = `${wanted}-${count}`;
  return name;
}

export const relationshipsOf = (box: Box) => (box.kind === "processor" ? mainFirst(box.view.relationships) : []);

/** What a new wire out of `from` most likely carries. */
export function likelyOrigin(box: Box, from = box.stubs[0]?.from ?? box.outlets[0] ?? box.name): Origin {
  return box.stubs.find((stub) => stub.from === from) ?? { from, relationships: relationshipsOf(box).slice(0, 1) };
}

/** What carries `wire` once it starts at `from`: the same relationships, if it has them. */
export function takingOver(wire: Wire, box: Box, from: string): Origin {
  const relationships = wire.relationships.filter((it) => relationshipsOf(box).includes(it));
  return relationships.length > 0 ? { from, relationships } : likelyOrigin(box, from);
}

/** With one result, which leads nowhere yet, there is nothing to ask. */
export function isAmbiguous(box: Box) {
  const all = relationshipsOf(box);
  return all.length > 1 && !(mainOf(all).length === 1 && box.stubs.length === 1);
}

export const connecting = (origin: Origin, to: string): Edit => ({ op: "connect", ...origin, to });
const disconnecting = ({ from, to }: Wire): Edit => ({ op: "disconnect", from, to });

/** Puts another wire in the place of `wire`, with the same limits. */
export function rewiring(wire: Wire, origin: Origin, to: string): Edit[] {
  const hasLimits = Object.values(wire.limits).some(Boolean);
  const limit: Edit = { op: "limit", from: origin.from, to, ...wire.limits };
  return [connecting(origin, to), ...(hasLimits ? [limit] : []), disconnecting(wire)];
}

export const originOf = ({ from, relationships }: Wire): Origin => ({ from, relationships });

/** Moves boxes down to `y` or beyond, with what follows them and whatever is in their way. */
function makeRoom(scene: Scene, boxes: Box[], y: number, staying: string): Map<string, Box> {
  const top = topmost(boxes)?.y ?? y;
  const pushed = new Map<string, Box>();
  const push = (box: Box | undefined) => {
    const stays = !box || box.y < top || box.name === staying;
    if (!stays && !pushed.has(box.name)) pushed.set(box.name, shifted(box, 0, y - top));
  };
  if (top < y) boxes.forEach(push);
  for (const moved of pushed.values()) {
    scene.links.forEach(({ source, target }) => source === moved.name && push(scene.boxes.get(target)));
    scene.boxes.forEach((box) => crowds(moved, box) && push(box));
  }
  return pushed;
}

/** The places of `name`, as near to `wanted` as it can get, and of the boxes that move down for it. */
function squeezeIn(scene: Scene, name: string, wanted: Rect, inTheWay: Box[]): Map<string, Point> {
  const pushed = makeRoom(scene, inTheWay, bottomOf(wanted) + GAP.height, name);
  const others = [...new Map([...scene.boxes, ...pushed]).values()].filter((box) => box.name !== name);
  return new Map<string, Point>([...pushed, [name, freeSpot(wanted, others)]]);
}

/** Puts the processor `name`, dropped at `rect`, in the middle of a wire. Its `onward` relationships carry on. */
export function inserting(scene: Scene, link: Link, name: string, onward: string[], rect: Rect): Edit[] {
  const [source, target] = [scene.boxes.get(link.source)!, scene.boxes.get(link.target)!];
  const inLine = [target, source].map((box) => under(box, rect).x).find((x) => Math.abs(x - rect.x) < rect.width * 0.7);
  const wanted = { ...rect, ...snap({ x: inLine ?? rect.x, y: Math.max(rect.y, under(source, rect).y) }) };
  return [
    ...placing(scene, squeezeIn(scene, name, wanted, target.y > source.y ? [target] : [])),
    ...rewiring(link.wire, originOf(link.wire), name),
    connecting({ from: name, relationships: onward }, link.wire.to),
  ];
}

/** Whether it is a processor that takes input, and has no wire yet. */
export function canInsert({ boxes, links }: Scene, name: string) {
  const box = boxes.get(name);
  return (
    box?.kind === "processor" && box.inlets.length > 0 && !links.some((it) => it.source === name || it.target === name)
  );
}

export const takesInput = (type: ProcessorType) => type.input === "connections";

/** Where a new processor goes, and what leads to it. */
export interface Destination {
  /** Its top left. With none it goes under `origin`, or failing that at `fallback`. */
  at?: Point;
  fallback: Point;
  origin?: Origin;
  /** The wire to put it in. */
  link?: Link;
}

export function wantedRect(scene: Scene, { at, origin, fallback }: Destination, size: Size): Rect {
  const feeder = origin && ownerOf(scene, origin.from);
  return { ...(at ?? (feeder ? under(feeder, size) : fallback)), ...size };
}

export function adding(scene: Scene, type: ProcessorType, where: Destination): { name: string; edits: Edit[] } {
  const name = fullName(scene.group, freeName(scene.boxes.keys(), wordsIn(type.name).join("-")));
  const { origin, link } = takesInput(type) ? where : {};
  const rect = wantedRect(scene, { ...where, origin }, BOX);
  if (link) {
    const onward = mainOf(type.relationships.map(({ name }) => name)).slice(0, 1);
    return { name, edits: [{ op: "add", name, type: type.name }, ...inserting(scene, link, name, onward, rect)] };
  }
  const { x, y } = freeSpot(rect, rectsOf(scene));
  const settings = !origin && type.name === "InvokeHTTP" ? { schedule: "30s" } : undefined;
  const add: Edit = { op: "add", name, type: type.name, settings, at: [x, y] };
  return { name, edits: [...placing(scene), add, ...(origin ? [connecting(origin, name)] : [])] };
}

/** Deletes boxes and wires. A wire that touches one of the boxes goes with it. */
export function deleting(scene: Scene, names: string[], wires: Wire[]): Edit[] {
  const isGoing = (end: string) => names.includes(ownerOf(scene, end)?.name ?? end);
  const cuts = wires.filter(({ from, to }) => !isGoing(from) && !isGoing(to)).map(disconnecting);
  return [...placing(scene), ...cuts, ...(names.length > 0 ? [{ op: "delete" as const, names }] : [])];
}

/** Spills a group's boxes from where it stands, and makes room for them. */
export function ungrouping(scene: Scene, group: Box, { shapes, links, pinned }: Graph): Edit[] {
  const members = arrange(shapes, links, pinned).filter(({ kind }) => kind !== "port");
  const bounds = boundsOf(members);
  const top = topmost(members) ?? bounds;
  const wanted = shifted(bounds, group.x - top.x, group.y - top.y);
  const fed = scene.links.filter(({ source }) => source === group.name).map(({ target }) => target);
  const below = [...scene.boxes.values()].filter(
    (box) => box.y > group.y && (fed.includes(box.name) || crowds(wanted, box)),
  );
  const places = squeezeIn(scene, group.name, wanted, below);
  members.forEach((box) => places.set(box.name, box));
  return [...placing({ ...scene, unpinned: [] }, places), { op: "ungroup", name: group.name }];
}
