import { xmlLanguage } from "@codemirror/lang-xml";

const MARKUP = /^(Open|Close|SelfClosing|MismatchedClose)Tag$|^(Comment|ProcessingInst|DoctypeDecl)$/;
const DEEPEST_INDENT = 40;

/** Changes only the blank space between tags, so that values stay as they are and a broken document stays broken. */
export function indentXml(text: string): string {
  let indented = "";
  let depth = 0;
  let last = { name: "", end: 0 };
  xmlLanguage.parser.parse(text).iterate({
    enter({ name, from, to }) {
      if (!MARKUP.test(name)) return true;
      const closes = name.endsWith("CloseTag");
      if (closes) depth = Math.max(depth - 1, 0);
      const between = text.slice(last.end, from);
      const isValue = !last.name || between.trim() || (closes && last.name === "OpenTag");
      indented += (isValue ? between : `\n${"  ".repeat(Math.min(depth, DEEPEST_INDENT))}`) + text.slice(from, to);
      if (name === "OpenTag") depth++;
      last = { name, end: to };
      return false;
    },
  });
  return indented + text.slice(last.end);
}
