import { asMap, type Tree, type TreeMap } from "../../flow/tree";
import { formatOf, type FieldType } from "../form/shapes";
import type { Written } from "../preview/chosen";

/** The first of an example's FlowFiles, which are written `(a=1; b=2) content | …`. */
export function exampleInput(text: string): Written {
  const [first = ""] = text.split(" | ");
  const [, pairs, content = first] = /^\(([^=()]+=.*?)\)(?: |$)(.*)$/s.exec(first) ?? [];
  const attributes = (pairs?.split("; ") ?? []).map((pair) => pair.split(/=(.*)/s, 2));
  return { content, attributes: Object.fromEntries(attributes) };
}

/** An example in place of a type's own settings. The common ones stay, as do its service and its secrets. */
export async function withExample(fields: FieldType[], yaml: string) {
  const { parse } = await import("yaml");
  const example = asMap(parse(yaml, { schema: "failsafe" }) as Tree);
  const replaced = fields.filter(({ name, shape }) => name !== "service" && formatOf(shape) !== "secret");
  return (settings: TreeMap): TreeMap => {
    const kept = Object.entries(settings).filter(([key]) => !replaced.some(({ name }) => name === key));
    return { ...example, ...Object.fromEntries(kept) };
  };
}
