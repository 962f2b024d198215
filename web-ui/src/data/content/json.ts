import { visit } from "jsonc-parser";

/** One value of a document. A document is a flat list of these, each container before what it holds. */
export interface JsonRow {
  kind: "object" | "array" | "string" | "number" | "keyword";
  depth: number;
  /** A member's name as it is written, or an item's number. */
  label: string;
  /** A scalar as it is written. */
  text: string;
  path: string;
  /** Tells apart the same path in different JSON lines. */
  id: string;
  /** Its place among its siblings. */
  nth: number;
  /** Whether it is in a list or at the top, and so has no name. */
  isItem: boolean;
  children: number;
  /** The index of the first row that is not inside it. */
  end: number;
}

export interface JsonDocument {
  rows: JsonRow[];
  /** The text of each top-level value. JSON lines have several. */
  values: string[];
  /** Why the rows stop early. */
  fault?: { kind: "invalid" | "deep"; offset: number };
}

export const DEEPEST = 200;

class Fault {
  constructor(
    readonly kind: "invalid" | "deep",
    readonly offset: number,
  ) {}
}

export function memberPath(path: string, name: string) {
  if (/^[A-Za-z_]\w*$/.test(name)) return `${path}.${name}`;
  const escape = (letter: string) => (letter === "'" ? "\\'" : JSON.stringify(letter).slice(1, -1));
  return `${path}['${name.replace(/['\\\p{Cc}]/gu, escape)}']`;
}

/** Adds the rows of the value that `text` starts with, and gives how much of `text` it took. */
function readValue(text: string, line: number, rows: JsonRow[]): { length: number; fault?: Fault } {
  const open: JsonRow[] = [];
  let member = { name: "", label: "" };
  let length: number | undefined;

  function add(kind: JsonRow["kind"], written = "") {
    const parent = open.at(-1);
    const nth = parent ? parent.children++ : line;
    const isMember = parent?.kind === "object";
    const path = !parent ? "$" : isMember ? memberPath(parent.path, member.name) : `${parent.path}[${nth}]`;
    const label = isMember ? member.label : String(nth);
    const end = rows.length + 1;
    const place = { depth: open.length, label, path, id: line + path, nth, isItem: !isMember };
    const row = { kind, text: written, children: 0, end, ...place };
    rows.push(row);
    return row;
  }
  const begin = (kind: "object" | "array") => (offset: number) => {
    if (open.length === DEEPEST) throw new Fault("deep", offset);
    open.push(add(kind));
  };
  function finish(offset: number) {
    open.pop()!.end = rows.length;
    if (open.length === 0) length = offset + 1;
  }

  try {
    const visitor: Parameters<typeof visit>[1] = {
      onObjectBegin: begin("object"),
      onArrayBegin: begin("array"),
      onObjectEnd: (offset) => text[offset] === "}" && finish(offset),
      onArrayEnd: (offset) => text[offset] === "]" && finish(offset),
      onObjectProperty: (name, offset, size) => (member = { name, label: text.slice(offset + 1, offset + size - 1) }),
      onLiteralValue(value: unknown, offset, size) {
        const type = typeof value;
        add(type === "string" || type === "number" ? type : "keyword", text.slice(offset, offset + size));
        if (open.length === 0) length = offset + size;
      },
      onError(_, offset) {
        throw new Fault("invalid", offset);
      },
    };
    visit(text, visitor, { disallowComments: true });
    return { length: text.length };
  } catch (fault) {
    if (!(fault instanceof Fault)) throw fault;
    for (const row of open) row.end = rows.length;
    const isNextLine = length !== undefined && text.slice(length, fault.offset).includes("\n");
    return { length: fault.offset, fault: isNextLine ? undefined : fault };
  }
}

/** Reads JSON or JSON lines as far as they are valid, keeping digits, order and repeated names. */
export function readJson(text: string): JsonDocument {
  const document: JsonDocument = { rows: [], values: [] };
  for (let start = 0; start < text.length && !document.fault;) {
    const { length, fault } = readValue(text.slice(start), document.values.length, document.rows);
    document.values.push(text.slice(start, start + length));
    document.fault = fault && { kind: fault.kind, offset: start + fault.offset };
    start += length;
  }
  return document;
}

/** What the user has opened or closed, by `id`. */
export type Folds = ReadonlyMap<string, boolean>;

const SHORT = 60;

/** A long document starts with only the first item of each list open, which shows its shape. */
export function isOpen(row: JsonRow, rows: JsonRow[], folds: Folds) {
  return row.children > 0 && (folds.get(row.id) ?? (rows.length <= SHORT || !row.isItem || row.nth === 0));
}

export function visibleRows(rows: JsonRow[], folds: Folds): JsonRow[] {
  const visible = [];
  for (let index = 0, row; (row = rows[index]); index = isOpen(row, rows, folds) ? index + 1 : row.end) {
    visible.push(row);
  }
  return visible;
}
