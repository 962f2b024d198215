import type { Schema } from "../../api";
import type { LiveStatus } from "../../flow/status";
import { wireKey, type Wire } from "../../flow/wires";

type Figures = Pick<LiveStatus, "processors" | "connections" | "queues">;

const sum = <T>(items: readonly T[], of: (item: T) => number | undefined) =>
  items.reduce((total, item) => total + (of(item) ?? 0), 0);

/** What a processor takes, or, if it takes nothing, what it makes. */
export function throughput(status?: Schema["ProcessorStatus"]): Schema["Traffic"] {
  if (status && status.taken.total > 0) return status.taken;
  const sent = Object.values(status?.sent ?? {});
  return { rate: sum(sent, (it) => it.rate), total: sum(sent, (it) => it.total) };
}

/** How near a queue is to holding back what feeds it, from 0 to 1. */
export const fillOf = ({ count, bytes, max_count, max_bytes }: Schema["QueueView"]) =>
  Math.min(1, Math.max(count / (max_count || Infinity), bytes / (max_bytes || Infinity)));

export const pressureOf = (fill: number) => (fill >= 1 ? "full" : fill >= 0.6 ? "high" : "low");

export const queuesOf = (wire: Wire, { connections }: Figures) =>
  [...new Set(wire.connections.map(({ from, to }) => wireKey(from, to)))].flatMap((key) => connections.get(key) ?? []);

export function wireTraffic(wire: Wire, figures: Figures) {
  // A port that fans out repeats one relationship in several connections.
  const carried = new Set(
    wire.connections.flatMap(({ from, relationships }) =>
      relationships.map((relationship) => figures.processors.get(from)?.sent[relationship]),
    ),
  );
  const queues = queuesOf(wire, figures);
  return {
    rate: sum([...carried], (it) => it?.rate),
    total: sum([...carried], (it) => it?.total),
    count: sum(queues, (it) => it.count),
    fill: Math.max(0, ...queues.map(fillOf)),
  };
}

/** The totals of a group, or with `""` of the flow. */
export function groupTraffic(group: string, { processors, queues }: Figures) {
  const isInside = (name: string) => !group || name.startsWith(`${group}/`);
  const inside = [...processors].filter(([name]) => isInside(name)).map(([, status]) => status);
  const waiting = queues.filter(({ kind, to }) => kind !== "dead_letters" && isInside(to));
  return {
    queued: sum(waiting, (it) => it.count),
    held: sum(inside, (it) => it.held),
    deadLetters: sum(inside, (it) => it.dead_letters),
    retrying: inside.filter((it) => it.trouble).length,
    /** That of its busiest processor. */
    rate: Math.max(0, ...inside.map((it) => throughput(it).rate)),
  };
}

/** FlowFiles a second out of a flow's sources. */
export const sourceRate = (views: Schema["FlowView"]["processors"], { processors }: Figures) =>
  sum([...processors], ([name, { sent }]) => (views[name]?.is_source ? sum(Object.values(sent), (it) => it.rate) : 0));
