import { asMap, asText, groupNode, isMap, processorNode, shortName } from "../../flow/tree";
import type { Flow, ItemKind, Tree } from "../../flow/tree";
import { headlineOf } from "./headline";
import { namesIn, noteText, type ProcessorType } from "./graph";

/** `ConvertXMLToJSON` is `convert`, `xml`, `to` and `json`. */
export const wordsIn = (text: string) =>
  (text.match(/\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\d]+/gu) ?? []).map((word) => word.toLowerCase());

const termsOf = (query: string) => query.toLowerCase().split(/\s+/).filter(Boolean);

/** Each item that matches every term, best first. A tie keeps the given order. */
function ranked<T>(items: readonly T[], terms: string[], score: (item: T, term: string) => number): T[] {
  return items
    .map((item) => ({ item, scores: terms.map((term) => score(item, term)) }))
    .filter(({ scores }) => scores.every(Boolean))
    .map(({ item, scores }) => ({ item, total: scores.reduce((sum, it) => sum + it, 0) }))
    .sort((a, b) => b.total - a.total)
    .map(({ item }) => item);
}

/** A whole word counts for more than its start, and an early word for a little more than a late one. */
function scoreAmong(words: readonly string[], term: string, weight: number) {
  const whole = words.findIndex((word) => word === term || (word.length > 3 && `${word}s` === term));
  const index = whole >= 0 ? whole : words.findIndex((word) => word.startsWith(term));
  return index < 0 ? 0 : weight * (whole >= 0 ? 1 : 0.75) - Math.min(index, 9) / 10;
}

export type Listed = Pick<ProcessorType, "name" | "category" | "summary" | "keywords">;

/** Words that join others in a request such as "send to slack". */
const FILLERS = ["a", "an", "the", "to", "from", "into"];

export function rankTypes<T extends Listed>(types: readonly T[], query: string): T[] {
  const terms = termsOf(query).filter((term, index) => index === 0 || !FILLERS.includes(term));
  return ranked(types, terms, ({ name, keywords, category, summary }, term) => {
    const whole = name.toLowerCase();
    const inName = whole === term ? 100 : whole.startsWith(term) ? 34 : term.length > 2 && whole.includes(term) ? 8 : 0;
    return Math.max(
      inName,
      scoreAmong(wordsIn(name), term, 40) + scoreAmong(keywords, term, 4),
      scoreAmong(keywords, term, 28),
      scoreAmong(wordsIn(category), term, 14),
      scoreAmong(wordsIn(summary), term, 10),
    );
  });
}

/** Something in a flow that a search can find. */
export interface Findable {
  kind: ItemKind;
  name: string;
  type: string;
  /** Shown unless a setting matched. */
  detail: string;
  /** Each as `key: value`. */
  settings: string[];
}

function linesOf(node: Tree | undefined, key: string): string[] {
  if (Array.isArray(node)) return node.flatMap((item) => linesOf(item, key));
  if (!isMap(node)) return node ? [`${key}: ${node}`] : [];
  return Object.entries(node).flatMap(([inner, value]) => linesOf(value, key ? `${key}.${inner}` : inner));
}

export function findablesIn(flow: Flow, group = ""): Findable[] {
  const names = (section: string) => namesIn(flow, group, section);
  const plain = (kind: ItemKind, type: string, name: string, detail = ""): Findable => ({
    kind,
    name,
    type,
    detail,
    settings: detail ? [detail] : [],
  });
  return [
    ...names("processors").map((name): Findable => {
      const node = processorNode(flow.tree, name);
      const settings = linesOf({ ...asMap(node), type: null, routes: null }, "");
      return { kind: "processor", name, type: asText(node.type) ?? "", detail: headlineOf(node), settings };
    }),
    ...names("groups").flatMap((name) => [
      plain("group", "Group", name, asText(groupNode(flow.tree, name).description)),
      ...findablesIn(flow, name),
    ]),
    ...names("inputs").map((name) => plain("port", "Input", name)),
    ...names("outputs").map((name) => plain("port", "Output", name)),
    ...names("notes").map((name) => plain("note", "Note", name, noteText(flow, name))),
  ];
}

export function search(items: readonly Findable[], query: string): Findable[] {
  const terms = termsOf(query);
  const has = (text: string, term: string) => text.toLowerCase().includes(term);
  const found = ranked(items, terms, ({ name, type, settings }, term) => {
    const own = shortName(name).toLowerCase();
    if (own.includes(term)) return own === term ? 8 : own.startsWith(term) ? 6 : 5;
    if (has(type, term)) return 3;
    return has(name, term) ? 2 : Number(settings.some((line) => has(line, term)));
  });
  return found.map((item) => {
    const unexplained = terms.filter((term) => !has(`${item.name} ${item.type}`, term));
    const line = item.settings.find((line) => unexplained.some((term) => has(line, term)));
    return line ? { ...item, detail: line } : item;
  });
}
