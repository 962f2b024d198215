import type { Schema } from "../../api";

type File = Schema["FlowFileView"];

export interface AttributeRow {
  name: string;
  value: string;
  change?: "added" | "changed" | "removed";
  /** What a changed one was. */
  before?: string;
}

/** What differs comes first, and then all goes by name. */
export function attributeRows(file: File, earlier = file): AttributeRow[] {
  const [now, was] = [new Map(Object.entries(file.attributes)), new Map(Object.entries(earlier.attributes))];
  const rows = [...new Map([...was, ...now])].map(([name, value]): AttributeRow => {
    const before = was.get(name);
    if (!now.has(name)) return { name, value, change: "removed" };
    if (before === undefined) return { name, value, change: "added" };
    return before === value ? { name, value } : { name, value, before, change: "changed" };
  });
  return rows.sort((a, b) => Number(!a.change) - Number(!b.change) || a.name.localeCompare(b.name));
}

/** Whether content is known to differ without fetching it. */
export const plainlyDiffers = (a: File, b: File) => a.size !== b.size || a.excerpt !== b.excerpt;

export const sameBytes = (a: Uint8Array, b: Uint8Array) => a.length === b.length && a.every((it, at) => it === b[at]);
