import { routesOf, type Flow } from "../../flow/tree";

const FAILURES = ["failure", "no_retry", "retry"];

export const isFailure = (relationship: string) => FAILURES.includes(relationship);

/** Those that carry a processor's results, as against its mishaps and its spent input. */
export const mainOf = (relationships: readonly string[]) =>
  relationships.filter((relationship) => !isFailure(relationship) && relationship !== "original");

export const mainFirst = (relationships: readonly string[]) => [
  ...new Set([...mainOf(relationships), ...relationships]),
];

/** The relationships that lead nowhere yet, and have no default. */
export function unroutedOf(flow: Flow, processor: string, isSink: boolean): string[] {
  const routes = routesOf(flow.tree, processor);
  const targetsOf = (relationship: string) => routes.get(relationship) ?? routes.get("others") ?? [];
  return mainOf(flow.processors[processor]?.relationships ?? []).filter(
    (relationship) => targetsOf(relationship).length === 0 && !(isSink && relationship === "success"),
  );
}
