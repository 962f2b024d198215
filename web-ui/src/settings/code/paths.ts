import { memberPath } from "../../data/content/json";
import { isMap, type Tree } from "../../flow/tree";

/** A name, an index, or `null` for every item of a list. */
export type Step = string | number | null;

const PLAIN = /^[A-Za-z_]\w*$/;
const quoted = (name: string) => `'${name.replace(/['\\]/g, "\\$&")}'`;

export const jsonPath = (steps: Step[]) =>
  steps.reduce<string>(
    (path, step) => (typeof step === "string" ? memberPath(path, step) : `${path}[${step ?? "*"}]`),
    "$",
  );

/** Reads a path of names and indices, as the viewer gives them. */
export function stepsOf(path: string): Step[] {
  const steps = path.matchAll(/\.([^.[]+)|\[(\d+|\*)\]|\[(['"])((?:\\.|(?!\3).)*)\3\]/g);
  return [...steps].map(([, name, index, , inQuotes = ""]) => {
    if (index) return index === "*" ? null : Number(index);
    return name ?? inQuotes.replace(/\\(.)/g, "$1");
  });
}

const segment = (step: Step) => (typeof step === "string" && PLAIN.test(step) ? step : `[${step ?? 0}]`);

/** How a template names a part of the content. */
export function templateName(steps: Step[]) {
  const [first] = steps;
  const isBare = typeof first === "string" && PLAIN.test(first) && !["content", "attributes", "this"].includes(first);
  return [...(isBare ? [] : ["content"]), ...steps.map(segment)].join(".");
}

export const templateAttribute = (name: string) => `attributes.${segment(name)}`;

/** How an expression names an attribute. */
export const expressionName = (name: string) => (/^[A-Za-z_][\w.-]*$/.test(name) ? name : quoted(name));

/** A name for the attribute that will hold what is at a path. */
export const attributeNameFor = (steps: Step[]) =>
  steps.findLast((step) => typeof step === "string")?.replace(/^[@#]/, "") || "value";

export interface SeenField {
  steps: Step[];
  /** The value, or a word on what it holds. */
  value: string;
}

const MOST_FIELDS = 500;

/** The fields of a document, outermost first. A list is described by its first item. */
export function fieldsOf(document: Tree): SeenField[] {
  const found: [Step[], Tree | undefined][] = [[[], document]];
  for (const [steps, node] of found) {
    const children: [Step, Tree | undefined][] = isMap(node) ? Object.entries(node) : [];
    if (Array.isArray(node) && node.length > 0) children.push([null, node[0]]);
    for (const [step, child] of children.slice(0, MOST_FIELDS - found.length)) found.push([[...steps, step], child]);
  }
  const describe = (node: Tree | undefined) =>
    Array.isArray(node) ? `list of ${node.length}` : isMap(node) ? "object" : String(node);
  return found.map(([steps, node]) => ({ steps, value: describe(node) }));
}
