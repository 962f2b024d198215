import clsx from "clsx";
import { useMemo } from "react";

import { Callout } from "../../ui";
import { readCsv } from "../content/csv";
import { useLines } from "./hooks";
import styles from "./viewer.module.css";

const MOST_COLUMNS = 200;
const WIDEST = 40;

export function CsvTable({ text, delimiter }: { text: string; delimiter: string }) {
  const { rows, columns, widths } = useMemo(() => {
    const rows = readCsv(text, delimiter);
    const columns = rows.reduce((most, row) => Math.max(most, row.length), 0);
    const widthOf = (_: unknown, column: number) =>
      Math.min(WIDEST, Math.max(...rows.slice(0, 200).map((row) => row[column]?.length ?? 0)));
    const widths = Array.from({ length: Math.min(columns, MOST_COLUMNS) }, widthOf);
    return { rows, columns, widths };
  }, [text, delimiter]);
  const { scroller, indexes, padding } = useLines(Math.max(rows.length - 1, 0));
  const gridTemplateColumns = [String(rows.length).length, ...widths].map((width) => `${width + 3}ch`).join(" ");

  function renderRow(index: number) {
    const role = index === 0 ? "columnheader" : "cell";
    return (
      <div
        key={index}
        role="row"
        aria-rowindex={index + 1}
        className={clsx(styles.line, styles.record, index === 0 && styles.heading)}
        style={{ gridTemplateColumns }}
      >
        <span role={role} className={styles.faint}>
          {index || "#"}
        </span>
        {widths.map((width, column) => {
          const cell = rows[index]?.[column] ?? "";
          return (
            <span key={column} role={role} title={cell.length > width ? cell : undefined}>
              {cell.replace(/\r?\n/g, "↵")}
            </span>
          );
        })}
      </div>
    );
  }

  return (
    <>
      {columns > MOST_COLUMNS && <Callout banner>Only the first {MOST_COLUMNS} columns are shown.</Callout>}
      <div
        ref={scroller}
        role="table"
        aria-label="CSV content"
        aria-rowcount={rows.length}
        tabIndex={0}
        className={clsx(styles.lines, styles.csv)}
      >
        {renderRow(0)}
        <div style={padding}>{indexes.map((index) => renderRow(index + 1))}</div>
      </div>
    </>
  );
}
