import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const highlighting = HighlightStyle.define([
  { tag: [tags.propertyName, tags.tagName], color: "var(--syntax-key)" },
  { tag: [tags.string, tags.attributeValue], color: "var(--syntax-string)" },
  { tag: tags.number, color: "var(--syntax-number)" },
  { tag: [tags.keyword, tags.bool, tags.null, tags.typeName], color: "var(--syntax-keyword)" },
  { tag: tags.function(tags.variableName), color: "var(--syntax-function)" },
  { tag: [tags.variableName, tags.attributeName], color: "var(--syntax-variable)" },
  { tag: [tags.labelName, tags.special(tags.variableName)], color: "var(--syntax-parameter)" },
  { tag: [tags.comment, tags.meta], color: "var(--syntax-comment)" },
  { tag: [tags.punctuation, tags.operator], color: "var(--syntax-punctuation)" },
  { tag: tags.invalid, color: "var(--danger)" },
]);

const border = "1px solid var(--border)";
const underline = (color: string) => ({
  backgroundImage: "none",
  textDecoration: `underline wavy ${color} 1px`,
  textDecorationSkipInk: "none",
  textUnderlineOffset: "3px",
});

const chrome = EditorView.theme({
  "&": { color: "var(--text)", fontSize: "var(--text-sm)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--font-mono)", lineHeight: "18px" },
  ".cm-content": { padding: "var(--space-1) 0", caretColor: "var(--text)" },
  ".cm-line": { padding: "0 var(--space-2)" },
  ".cm-placeholder": { color: "var(--text-faint)" },
  ".cm-gutters": { border: "none", background: "var(--surface)", color: "var(--text-faint)" },
  ".cm-lineNumbers .cm-gutterElement": { padding: "0 var(--space-1) 0 var(--space-3)" },
  ".cm-foldGutter span": { opacity: 0, padding: "0 var(--space-half)" },
  ".cm-gutters:hover .cm-foldGutter span": { opacity: 1 },
  ".cm-foldPlaceholder": { border, background: "var(--hover)", color: "var(--text-muted)" },
  ".cm-activeLine": { background: "none" },
  "&.cm-focused .cm-activeLine": { background: "var(--hover)" },
  "&.cm-focused .cm-matchingBracket": { background: "var(--pressed)" },
  "&.cm-focused .cm-nonmatchingBracket": { background: "none" },
  ".cm-searchMatch": { background: "var(--warning-soft)", outline: "1px solid var(--border-strong)" },
  ".cm-searchMatch-selected": { outlineColor: "var(--warning)" },
  ".cm-panels": { background: "var(--surface)", color: "var(--text)", zIndex: "var(--layer-raised)" },
  ".cm-panels-top": { borderBottom: border },
  ".cm-panel.cm-search": { padding: "var(--space-1) var(--space-3)" },
  ".cm-panel.cm-search label": { display: "inline-flex", alignItems: "center", fontSize: "inherit" },
  ".cm-panel.cm-search :is(label, input, button)": { verticalAlign: "middle" },
  ".cm-panel.cm-search [name=close]": { top: "var(--space-1)", right: "var(--space-4)", fontSize: "var(--text-xl)" },
  ".cm-textfield, .cm-button, .cm-button:active": {
    border: "1px solid var(--border-strong)",
    borderRadius: "var(--radius-md)",
    background: "var(--surface)",
    fontSize: "inherit",
  },
  ".cm-tooltip": {
    overflow: "hidden",
    border,
    borderRadius: "var(--radius-md)",
    background: "var(--surface-raised)",
    boxShadow: "var(--shadow-md)",
  },
  ".cm-tooltip.cm-tooltip-autocomplete": { overflow: "visible" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { padding: "var(--space-1)", fontFamily: "var(--font-mono)" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "var(--space-1)", borderRadius: "var(--radius-sm)" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": {
    background: "var(--accent-soft)",
    color: "inherit",
  },
  ".cm-completionMatchedText": { color: "var(--accent)", textDecoration: "none" },
  ".cm-completionDetail": { color: "var(--text-faint)", fontStyle: "normal" },
  ".cm-diagnostic": { maxWidth: "480px", padding: "var(--space-1h) var(--space-2)" },
  ".cm-diagnostic-error": { borderLeft: "3px solid var(--state-invalid)" },
  ".cm-diagnostic-warning": { borderLeft: "3px solid var(--state-retrying)" },
  ".cm-lintRange-error": underline("var(--state-invalid)"),
  ".cm-lintRange-warning": underline("var(--state-retrying)"),
});

export const theme = [chrome, syntaxHighlighting(highlighting)];
