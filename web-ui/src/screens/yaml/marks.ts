import { setDiagnostics, type Diagnostic } from "@codemirror/lint";
import type { Text } from "@codemirror/state";
import { EditorView } from "@codemirror/view";

import type { Schema } from "../../api";

/** The key or value that starts at a line and column. */
function rangeAt(doc: Text, lineNumber: number, column?: number | null) {
  const line = doc.line(Math.max(1, Math.min(lineNumber, doc.lines)));
  const before = column ? [...line.text].slice(0, column - 1).join("") : /^\s*/.exec(line.text)?.[0];
  const from = line.from + (before?.length ?? 0);
  const word = /^("[^"]*"|'[^']*'|.[^\s,\]}]*?(?=:?(\s|$)|[,\]}]))/.exec(doc.sliceString(from, line.to))?.[0];
  return { from, to: from + (word?.length ?? 0) };
}

export function markProblems(view: EditorView, problems: Schema["Problem"][]) {
  const diagnostics = problems.flatMap(({ line, column, severity, message }): Diagnostic[] =>
    line ? [{ ...rangeAt(view.state.doc, line, column), severity, message }] : [],
  );
  view.dispatch(setDiagnostics(view.state, diagnostics));
}

export function goTo(view: EditorView, line: number, column?: number | null) {
  const { from } = rangeAt(view.state.doc, line, column);
  view.dispatch({ selection: { anchor: from }, effects: EditorView.scrollIntoView(from, { y: "center" }) });
  view.focus();
}
