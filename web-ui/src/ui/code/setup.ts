import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { json } from "@codemirror/lang-json";
import { xml } from "@codemirror/lang-xml";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, foldGutter, indentOnInput } from "@codemirror/language";
import { search, searchKeymap } from "@codemirror/search";
import { EditorState } from "@codemirror/state";
import { EditorView, highlightActiveLine, keymap, lineNumbers, tooltips } from "@codemirror/view";

import { theme } from "./theme";

export const LANGUAGES = { yaml, json, xml };

// Ctrl+Enter is left for forms to apply with.
const editingKeys = defaultKeymap.filter(({ key }) => key !== "Mod-Enter");

export const basics = [
  theme,
  history(),
  bracketMatching(),
  tooltips({ position: "fixed" }),
  keymap.of([...editingKeys, ...historyKeymap]),
];

export const oneLine = [
  EditorView.clipboardInputFilter.of((text) => text.replace(/^[\r\n]+|[\r\n]+$/g, "").replace(/[\r\n]+/g, " ")),
  EditorState.transactionFilter.of((change) => (change.newDoc.lines > change.startState.doc.lines ? [] : change)),
];

export const documentTools = (readOnly: boolean) => [
  lineNumbers(),
  foldGutter(),
  search({ top: true }),
  keymap.of(searchKeymap),
  readOnly ? [] : [highlightActiveLine(), indentOnInput(), keymap.of([indentWithTab])],
];
