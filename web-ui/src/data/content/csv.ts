import Papa from "papaparse";

const SAMPLE_ROWS = 20;

/** Every cell stays text. */
export const readCsv = (text: string, delimiter: string, preview = 0) =>
  Papa.parse<string[]>(text, { delimiter, preview, skipEmptyLines: true }).data;

/** The delimiter that gives most columns, and whether the first rows all have that many. */
export function findDelimiter(text: string) {
  const start = text.slice(0, 100_000);
  const tries = [",", ";", "\t"].map((delimiter) => {
    const rows = readCsv(start, delimiter, SAMPLE_ROWS);
    const columns = rows[0]?.length ?? 0;
    return {
      delimiter,
      columns,
      isRegular: columns > 1 && rows.length > 1 && rows.every((it) => it.length === columns),
    };
  });
  const better = (best: (typeof tries)[0], next: (typeof tries)[0]) =>
    (Number(next.isRegular) - Number(best.isRegular) || next.columns - best.columns) > 0 ? next : best;
  return tries.reduce(better);
}
