import clsx from "clsx";
import { ChevronDown, ChevronRight, List } from "lucide-react";
import { useId, useMemo, useState, type KeyboardEvent } from "react";

import { copyText, plural, toast, toastError } from "../../ui";
import { isOpen, visibleRows, type Folds, type JsonDocument, type JsonRow } from "../content/json";
import { useLines } from "./hooks";
import styles from "./viewer.module.css";

export interface JsonTreeProps {
  json: JsonDocument;
  folds: Folds;
  onFolds: (folds: Folds) => void;
  onPickPath?: (jsonPath: string) => void;
}

const LONGEST_SHOWN = 1000;
const PAGE = 10;

const copyPath = (path: string) => copyText(path).then(() => toast(`Copied \`${path}\``), toastError);

function Value({ row: { kind, text, children } }: { row: JsonRow }) {
  if (kind === "object")
    return <span className={styles.faint}>{`{${children ? plural(children, "field") : ""}}`}</span>;
  if (kind === "array") {
    return (
      <span className={styles.list}>
        <List size={12} />
        list of {plural(children, "item")}
      </span>
    );
  }
  const shown = text.slice(0, LONGEST_SHOWN);
  return (
    <span className={clsx("truncate", styles[kind])} title={shown.length > 30 ? shown : undefined}>
      {shown}
    </span>
  );
}

export function JsonTree({ json: { rows, values }, folds, onFolds, onPickPath }: JsonTreeProps) {
  const visible = useMemo(() => visibleRows(rows, folds), [rows, folds]);
  const { scroller, indexes, padding, scrollTo } = useLines(visible.length);
  const [cursor, setCursor] = useState(0);
  const active = Math.min(cursor, visible.length - 1);
  const id = useId();
  const pick = onPickPath ?? copyPath;
  const toggle = (row: JsonRow) => onFolds(new Map(folds).set(row.id, !isOpen(row, rows, folds)));

  function moveTo(wanted: number) {
    const index = Math.max(0, Math.min(wanted, visible.length - 1));
    setCursor(index);
    scrollTo(index);
  }

  function press(event: KeyboardEvent) {
    const row = visible[active];
    if (!row || event.ctrlKey || event.metaKey) return;
    const open = isOpen(row, rows, folds);
    const parent = () => visible.findLastIndex(({ depth }, index) => index < active && depth < row.depth);
    const actions: Record<string, () => unknown> = {
      ArrowDown: () => moveTo(active + 1),
      ArrowUp: () => moveTo(active - 1),
      PageDown: () => moveTo(active + PAGE),
      PageUp: () => moveTo(active - PAGE),
      Home: () => moveTo(0),
      End: () => moveTo(Infinity),
      ArrowRight: () => (open ? moveTo(active + 1) : toggle(row)),
      ArrowLeft: () => (open ? toggle(row) : row.depth > 0 && moveTo(parent())),
      " ": () => toggle(row),
      Enter: () => pick(row.path),
    };
    const action = actions[event.key];
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  }

  function renderRow(row: JsonRow, index: number) {
    const open = isOpen(row, rows, folds);
    const Chevron = open ? ChevronDown : ChevronRight;
    const label = row.depth > 0 ? row.label : values.length > 1 ? `#${row.nth + 1}` : "$";
    return (
      <div
        key={index}
        id={`${id}-${index}`}
        role="treeitem"
        aria-level={row.depth + 1}
        aria-expanded={row.children > 0 ? open : undefined}
        aria-selected={index === active}
        className={clsx(styles.line, styles.node)}
        style={{ paddingLeft: `min(${row.depth * 2}ch, 60%)` }}
        onClick={() => {
          setCursor(index);
          // A drag selects a value to copy.
          if (!getSelection()?.toString()) void pick(row.path);
        }}
      >
        <span
          className={styles.chevron}
          onClick={(event) => {
            if (row.children === 0) return;
            event.stopPropagation();
            setCursor(index);
            toggle(row);
          }}
        >
          {row.children > 0 && <Chevron size={13} />}
        </span>
        <span className={clsx("truncate", styles.label, row.isItem ? styles.faint : styles.key)}>{label || '""'}</span>{" "}
        <Value row={row} />
        <span className={styles.hint} aria-hidden>
          {!onPickPath ? "Copy path" : row.kind === "array" ? "Use this list" : "Use this field"}
        </span>
      </div>
    );
  }

  return (
    <div
      ref={scroller}
      role="tree"
      aria-label="JSON content"
      aria-activedescendant={indexes.includes(active) ? `${id}-${active}` : undefined}
      tabIndex={0}
      className={styles.lines}
      onKeyDown={press}
    >
      <div style={padding}>{indexes.map((index) => visible[index] && renderRow(visible[index], index))}</div>
    </div>
  );
}
