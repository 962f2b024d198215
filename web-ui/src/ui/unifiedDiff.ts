export interface DiffLine {
  kind: "same" | "added" | "removed" | "gap";
  text: string;
  /** Its line number in the old text and in the new. */
  before?: number;
  after?: number;
}

/** Reads a unified diff of one file. A `gap` stands between hunks. */
export function parseDiff(diff: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let next: { before: number; after: number } | undefined;
  for (const line of diff.split(/\r?\n/)) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    const text = line.slice(1);
    if (hunk) {
      if (next) lines.push({ kind: "gap", text: "" });
      next = { before: Number(hunk[1]), after: Number(hunk[2]) };
    } else if (next && line[0] === "+") lines.push({ kind: "added", text, after: next.after++ });
    else if (next && line[0] === "-") lines.push({ kind: "removed", text, before: next.before++ });
    else if (next && line[0] === " ") lines.push({ kind: "same", text, before: next.before++, after: next.after++ });
  }
  return lines;
}
