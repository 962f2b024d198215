import { Graph as DagreGraph, layout } from "@dagrejs/dagre";

import { boundsOf, centredOn, freeSpot, GAP, rightOf, shifted, snap, under, type Point, type Rect } from "./geometry";
import type { Box, Link, Shape } from "./graph";
import { isFailure } from "./relationships";

/** Shapes that are joined to each other and to no others. */
interface Chain {
  shapes: Shape[];
  links: Link[];
}

const BETWEEN_CHAINS = 96;
const SCREEN_SHAPE = 1.6;

function chainsOf(shapes: readonly Shape[], links: readonly Link[]): Chain[] {
  const neighbours = new Map(shapes.map(({ name }) => [name, [] as string[]]));
  const inner = links.filter(({ source, target }) => neighbours.has(source) && neighbours.has(target));
  for (const { source, target } of inner) {
    neighbours.get(source)?.push(target);
    neighbours.get(target)?.push(source);
  }
  const chainOf = new Map<string, Chain>();
  for (const shape of shapes) {
    if (!chainOf.has(shape.name)) {
      const chain: Chain = { shapes: [], links: [] };
      const reached = new Set([shape.name]);
      for (const name of reached) {
        chainOf.set(name, chain);
        neighbours.get(name)?.forEach((next) => reached.add(next));
      }
    }
    chainOf.get(shape.name)?.shapes.push(shape);
  }
  inner.forEach((link) => chainOf.get(link.source)?.links.push(link));
  return [...new Set(chainOf.values())];
}

function moveTo(boxes: Box[], corner: Point): Box[] {
  const { x, y } = boundsOf(boxes);
  return boxes.map((box) => ({ ...box, ...snap(shifted(box, corner.x - x, corner.y - y)) }));
}

/** A box is lined up with its first branch. With dead ends to the right of the others, a trunk runs straight down. */
function deadEndsLast(links: Link[]): [left: string, right: string][] {
  const trunks = new Map<string, string>();
  const sources = new Set(links.map(({ source }) => source));
  for (const { source, target } of links) if (source !== target && sources.has(target)) trunks.set(source, target);
  return links.flatMap(({ source, target }) =>
    !sources.has(target) && trunks.has(source) ? [[trunks.get(source)!, target]] : [],
  );
}

/** All that decides how a chain is laid out. Ids are numbers, because dagre takes a name such as `constructor` amiss. */
function outlineOf({ shapes, links }: Chain) {
  const ids = new Map(shapes.map(({ name }, index) => [name, String(index)]));
  const isAside = ({ relationships }: Link["wire"]) => relationships.length > 0 && relationships.every(isFailure);
  return {
    sizes: shapes.map(({ width, height }) => ({ width, height })),
    edges: links
      .filter(({ source, target }) => source !== target)
      .map(({ source, target, wire }) => [ids.get(source)!, ids.get(target)!, isAside(wire) ? 1 : 4] as const),
    constraints: deadEndsLast(links).map(([left, right]) => ({ left: ids.get(left)!, right: ids.get(right)! })),
  };
}

function centresOf({ sizes, edges, constraints }: ReturnType<typeof outlineOf>): Point[] {
  const graph = new DagreGraph().setGraph({ align: "UL", nodesep: GAP.width, ranksep: GAP.height, edgesep: GAP.width });
  sizes.forEach((size, index) => graph.setNode(String(index), size));
  edges.forEach(([from, to, weight]) => graph.setEdge(from, to, { weight }));
  layout(graph, { constraints });
  return sizes.map((_, index) => graph.node(String(index)));
}

/** A large flow tends to repeat a few patterns, and dagre is slow, so each pattern is laid out once. */
function layChains(chains: Chain[]): Box[][] {
  const laid = new Map<string, Point[]>();
  return chains.map((chain) => {
    const outline = outlineOf(chain);
    const key = JSON.stringify(outline);
    const centres = laid.get(key) ?? centresOf(outline);
    laid.set(key, centres);
    return chain.shapes.map((shape, index) => ({ ...shape, ...centredOn(centres[index]!, shape) }));
  });
}

/** Stacks chains in columns, each in the first that has room, so that the whole is about the shape of a screen. */
function pack(chains: Box[][], corner: Point): Box[] {
  const blocks = chains.map((boxes) => ({ boxes, ...boundsOf(boxes) }));
  const area = blocks.reduce((sum, it) => sum + (it.width + BETWEEN_CHAINS) * (it.height + BETWEEN_CHAINS), 0);
  const tallest = Math.max(Math.sqrt(area / SCREEN_SHAPE), ...blocks.map(({ height }) => height));
  const columns: { width: number; height: number; blocks: typeof blocks }[] = [];
  for (const block of blocks) {
    let column = columns.find(({ height }) => height + block.height <= tallest);
    if (!column) columns.push((column = { width: 0, height: 0, blocks: [] }));
    column.blocks.push({ ...block, y: column.height });
    column.width = Math.max(column.width, block.width);
    column.height += block.height + BETWEEN_CHAINS;
  }
  let x = corner.x;
  return columns.flatMap((column) => {
    const left = x;
    x += column.width + BETWEEN_CHAINS;
    return column.blocks.flatMap(({ boxes, y }) => moveTo(boxes, snap({ x: left, y: corner.y + y })));
  });
}

/** A group shows its ports in the order of what they are wired to, so that those wires do not cross. */
function untangled(box: Box, links: readonly Link[], boxes: ReadonlyMap<string, Box>): Box {
  if (box.kind !== "group") return box;
  const sorted = (ports: string[], near: "from" | "to", far: "source" | "target") => {
    const xOf = (port: string) => (boxes.get(links.find(({ wire }) => wire[near] === port)?.[far] ?? "") ?? box).x;
    return ports.toSorted((a, b) => xOf(a) - xOf(b));
  };
  return { ...box, inlets: sorted(box.inlets, "to", "source"), outlets: sorted(box.outlets, "from", "target") };
}

/**
 * Gives every shape a place, in order. Those in `known` stay there. The others go under what feeds them, over what
 * they feed, or else to the right of it all.
 */
export function arrange(shapes: readonly Shape[], links: readonly Link[], known: ReadonlyMap<string, Point>): Box[] {
  const placed = new Map<string, Box>();
  const keep = (box: Box) => placed.set(box.name, box);
  const taken = (): Rect[] => [...placed.values()];
  for (const shape of shapes) {
    const place = known.get(shape.name);
    if (place) keep({ ...shape, x: place.x, y: place.y });
  }
  const feeders = new Map(links.filter(({ source }) => placed.has(source)).map((it) => [it.target, it.source]));
  const takers = new Map(links.filter(({ target }) => placed.has(target)).map((it) => [it.source, it.target]));
  const apart: Box[][] = [];
  const homeless = shapes.filter(({ name }) => !placed.has(name));
  for (const boxes of layChains(chainsOf(homeless, links))) {
    const [feeder, taker] = [feeders, takers].map((far) =>
      boxes.map(({ name }) => placed.get(far.get(name) ?? "")).find(Boolean),
    );
    const size = boundsOf(boxes);
    const wanted = feeder
      ? under(feeder, size)
      : taker && { ...under(taker, size), y: taker.y - GAP.height - size.height };
    if (wanted) moveTo(boxes, freeSpot(wanted, taken())).forEach(keep);
    else apart.push(boxes);
  }
  const all = boundsOf(taken());
  pack(apart, { x: placed.size > 0 ? rightOf(all) + BETWEEN_CHAINS : 0, y: all.y }).forEach(keep);
  return shapes.map(({ name }) => untangled(placed.get(name)!, links, placed));
}
