import type { Schema } from "../../api";

type Event = Schema["HistoryEvent"];

export interface Step {
  event: Event;
  /** How many branches it is inside. */
  depth: number;
  startsBranch: boolean;
  /** Milliseconds since the step that it follows from. */
  after?: number;
}

function sharedStart(a: string[], b: string[]) {
  const differs = a.findIndex((id, index) => id !== b[index]);
  return differs < 0 ? a : a.slice(0, differs);
}

/** Takes events oldest first. Each branch is told to its end, and a merge comes after all that it took. */
export function orderTrail(events: Event[]): Step[] {
  const byId = new Map(events.map((event) => [event.id, event]));
  const parentsOf = (event: Event) => [...new Set(event.parents)].flatMap((id) => byId.get(id) ?? []);
  const children = new Map(events.map((event) => [event, [] as Event[]]));
  for (const event of events) for (const parent of parentsOf(event)) children.get(parent)?.push(event);
  const roots = events.filter((event) => parentsOf(event).length === 0);

  // For each step, the first steps of the branches that it is inside.
  const branches = new Map<Event, string[]>();
  const steps: Step[] = [];
  const ready = roots.toReversed();
  for (let event; (event = ready.pop());) {
    const parents = parentsOf(event);
    const [parent] = parents;
    const startsBranch = parents.length < 2 && (parent ? (children.get(parent) ?? []) : roots).length > 1;
    const around = parent ? parents.map((it) => branches.get(it) ?? []).reduce(sharedStart) : [];
    const inside = startsBranch ? [...around, event.id] : around;
    branches.set(event, inside);
    const after = parent && Math.max(event.at - Math.max(...parents.map(({ at }) => at)), 0);
    steps.push({ event, depth: inside.length, startsBranch, after });
    const freed = children.get(event)?.filter((child) => parentsOf(child).every((it) => branches.has(it)));
    ready.push(...(freed ?? []).reverse());
  }
  return steps;
}
