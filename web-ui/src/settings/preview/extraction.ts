import type { Schema } from "../../api";
import { asMap, asText, fullName, groupOf, pathOf, processorNode, shortName, type Flow } from "../../flow/tree";
import { wiresOf } from "../../flow/wires";
import { attributeNameFor, stepsOf } from "../code/paths";
import { formatOf, labelOf, valuesOf, type FieldType } from "../form/shapes";
import { freeName } from "../names";

/** Expressions read only attributes. This is how a field of the content can come to be one. */
export interface Extraction {
  attribute: string;
  /** What the edits do, as a sentence. */
  how: string;
  action: string;
  edits: Schema["Edit"][];
}

type ProcessorType = Schema["ProcessorType"];

const isMapOfPaths = ({ shape }: FieldType) => formatOf(valuesOf(shape)) === "json-path";
const writesAllFields = ({ description }: FieldType) =>
  /top-level field.*attributes? of the same name/s.test(description);

/** Has the processor before write the attribute, if one of its settings can. */
function bySender(flow: Flow, sender: string, type: ProcessorType, path: string, taken: string[]) {
  const settings = processorNode(flow.tree, sender);
  const steps = stepsOf(path);
  const action = `Change ${shortName(sender)}`;
  const map = type.fields.find(isMapOfPaths);
  // Once a path has replaced the content, paths into what comes out mean something else to it.
  const keepsContent = !type.fields.some(({ name, shape }) => formatOf(shape) === "json-path" && settings[name]);
  if (map && keepsContent) {
    const rows = asMap(settings[map.name]);
    const known = Object.keys(rows).find((key) => rows[key] === path);
    const attribute = known ?? freeName(attributeNameFor(steps), [...taken, ...Object.keys(rows)]);
    const edits: Schema["Edit"][] = [{ op: "set", path: [...pathOf(sender), map.name, attribute], value: path }];
    const how = `\`${sender}\` can copy it into one, as a new row of its ${labelOf(map.name)}.`;
    return { attribute, how, action, edits: known ? [] : edits };
  }
  const all = !map && type.fields.find(writesAllFields);
  const [attribute] = steps;
  if (!all || steps.length !== 1 || typeof attribute !== "string" || attribute === "uuid") return undefined;
  const value = all.shape.kind === "choice" ? all.shape.choices.at(-1)?.value : "true";
  const edits: Schema["Edit"][] = [{ op: "set", path: [...pathOf(sender), all.name], value }];
  const how = `\`${sender}\` can write the fields of each item as attributes, with \`${all.name}: ${value}\`.`;
  return { attribute, how, action, edits: settings[all.name] ? [] : edits };
}

/** `taken` are the attributes that the sample has. Nothing can be done for a processor that nothing leads to. */
export function extractionOf(flow: Flow, types: ProcessorType[], name: string, path: string, taken: string[]) {
  const wires = [...wiresOf(flow).values()].filter(({ to }) => to === name);
  const [wire] = wires;
  if (!wire) return undefined;
  const senderType = types.find((type) => type.name === asText(processorNode(flow.tree, wire.from).type));
  const upstream = wires.length === 1 && senderType && bySender(flow, wire.from, senderType, path, taken);
  if (upstream) return upstream satisfies Extraction;

  const type = types.find(({ fields }) => fields.some(isMapOfPaths));
  const [map, onward] = [type?.fields.find(isMapOfPaths), type?.relationships[0]];
  if (!type || !map || !onward) return undefined;
  const attribute = freeName(attributeNameFor(stepsOf(path)), taken);
  const added = freeName(fullName(groupOf(name), "fields"), Object.keys(flow.processors), "-");
  const rest = type.relationships.filter((each) => each !== onward && !each.default).map((each) => each.name);
  const edits: Schema["Edit"][] = [
    { op: "add", name: added, type: type.name, settings: { [map.name]: { [attribute]: path } } },
    { op: "connect", from: added, relationships: [onward.name], to: name },
    ...rest.map((each) => ({ op: "connect" as const, from: added, relationships: [each], to: "end" })),
    ...wires.flatMap(({ from, relationships, limits }): Schema["Edit"][] => [
      { op: "connect", from, relationships, to: added },
      { op: "limit", from, to: added, ...limits },
      { op: "disconnect", from, to: name },
    ]),
  ];
  const how = `A new \`${type.name}\` before \`${shortName(name)}\` can copy it into one.`;
  return { attribute, how, action: `Add ${type.name}`, edits } satisfies Extraction;
}
