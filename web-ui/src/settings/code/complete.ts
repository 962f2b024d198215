import type { Schema } from "../../api";
import { expressionName, jsonPath, templateAttribute, templateName, type SeenField } from "./paths";

/** What the samples really hold. */
export interface Seen {
  attributes: Record<string, string>;
  fields: SeenField[];
}

export interface Vocabulary extends Seen {
  functions: Schema["Function"][];
  parameters: Record<string, Schema["ParameterView"]>;
}

export interface Option {
  label: string;
  detail?: string;
  info?: string;
  /** Written after the label, unless it is there already. */
  closing?: string;
  /** The cursor stays before `closing`. */
  staysInside?: boolean;
  boost?: number;
}

export interface Completions {
  /** How many characters before the cursor an option replaces. */
  typed: number;
  options: Option[];
}

const shorten = (value: string) => (value.length > 28 ? `${value.slice(0, 27)}…` : value);

/** What is open at the end of an expression's text, outermost first: `${`, `(` or a quote. */
export function openAt(text: string): string[] {
  const open: string[] = [];
  for (const [token] of text.matchAll(/\$\$|#\{[^}]*\}|\$\{|\\.|[}()'"]/g)) {
    const inner = open.at(-1);
    const isCode = inner === "${" || inner === "(";
    if (token === "${") open.push(token);
    else if (inner === { "}": "${", ")": "(", "'": "'", '"': '"' }[token] && inner) open.pop();
    else if (isCode && "('\"".includes(token)) open.push(token);
  }
  return open;
}

function functionOptions({ functions }: Vocabulary, hasSubject: boolean): Option[] {
  return functions
    .filter((each) => each.has_subject === hasSubject)
    .map(({ name, signature, description, examples: [example] }) => {
      const parameters = signature.slice(signature.indexOf("(")).split(" -> ")[0] ?? "";
      const info = [signature, description, example && `${example.expression} gives ${example.result || "nothing"}`];
      const staysInside = !parameters.startsWith("()");
      return { label: name, detail: parameters, info: info.join("\n\n"), closing: "()", staysInside, boost: -1 };
    });
}

function inExpression(before: string, vocabulary: Vocabulary): Completions | undefined {
  const attributes = Object.entries(vocabulary.attributes).map(([name, value]) => ({
    label: expressionName(name),
    detail: shorten(value),
  }));
  const inner = openAt(before).at(-1);
  if (inner !== "${") return undefined;
  const call = /:\s*(\w*)$/.exec(before)?.[1];
  if (call !== undefined) return { typed: call.length, options: functionOptions(vocabulary, true) };
  const name = /\$\{\s*([\w.-]*)$/.exec(before)?.[1];
  if (name === undefined) return undefined;
  const closed = attributes.map((option) => ({ ...option, closing: "}" }));
  return { typed: name.length, options: [...closed, ...functionOptions(vocabulary, false)] };
}

function inTemplate(before: string, { fields, attributes }: Vocabulary): Completions | undefined {
  const name = /\{\{(?:[^{}]*[\s(])?([\w.[\]@-]*)$/.exec(before)?.[1];
  if (name === undefined) return undefined;
  const options = [
    ...fields.map(({ steps, value }) => ({ label: templateName(steps), detail: shorten(value), boost: 1 })),
    ...Object.entries(attributes).map(([name, value]) => ({ label: templateAttribute(name), detail: shorten(value) })),
  ];
  const closing = before.endsWith(`{{${name}`) ? "}}" : undefined;
  return { typed: name.length, options: options.map((option) => ({ ...option, closing })) };
}

/** What could follow `before`, the text up to the cursor. */
export function complete(language: Schema["Language"] | undefined, before: string, vocabulary: Vocabulary) {
  const parameter = /(?<!#)#\{([\w.-]*)$/.exec(before)?.[1];
  if (parameter !== undefined) {
    const options = Object.entries(vocabulary.parameters).map(([label, { secret, value }]): Option => {
      return { label, detail: secret ? "secret" : shorten(value ?? "not set"), closing: "}" };
    });
    return { typed: parameter.length, options };
  }
  if (language === "expression") return inExpression(before, vocabulary);
  if (language === "template") return inTemplate(before, vocabulary);
  if (language !== "json-path" || before.includes("(")) return undefined;
  const options = vocabulary.fields.map(({ steps, value }): Option => {
    return { label: jsonPath(steps), detail: shorten(value), boost: -steps.length };
  });
  return { typed: before.length, options };
}
