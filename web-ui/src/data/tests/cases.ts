import { yamlLanguage } from "@codemirror/lang-yaml";

import { asList, asMap, asText, type Tree, type TreeMap } from "../../flow/tree";

export interface CaseStep {
  verb: string;
  /** A processor, or for `wait` a time. */
  subject: string;
  detail: string;
}

export interface Case {
  name: string;
  /** In the flow file, from 1. */
  line?: number;
  steps: CaseStep[];
}

const VERBS = { from: "Send from", into: "Send into", reply: "Answer", wait: "Wait", expect: "Expect of" };

/** On one line, as YAML's flow style has it but with no quotes. */
function inline(node: Tree | undefined): string {
  if (Array.isArray(node)) return `[${node.map(inline).join(", ")}]`;
  if (typeof node === "string") return node || '""';
  return node ? `{${members(node)}}` : "null";
}

const members = (map: TreeMap) =>
  Object.entries(map)
    .map(([key, value]) => `${key}: ${inline(value)}`)
    .join(", ");

function readStep(node: Tree): CaseStep {
  const step = asMap(node);
  const [key = "", verb = "Unknown"] = Object.entries(VERBS).find(([key]) => key in step) ?? [];
  const { [key]: subject, ...rest } = step;
  return { verb, subject: asText(subject) ?? "", detail: members(rest) };
}

function caseLines(text: string) {
  const top = yamlLanguage.parser.parse(text).topNode.getChild("Document")?.getChild("BlockMapping");
  const tests = top?.getChildren("Pair").find(({ from }) => /^["']?tests["']?\s*:/.test(text.slice(from, from + 20)));
  const list = tests?.getChild("BlockSequence") ?? tests?.getChild("FlowSequence");
  let [line, done] = [1, 0];
  return (list?.getChildren("Item") ?? []).map(({ from }) => {
    line += text.slice(done, from).split("\n").length - 1;
    done = from;
    return line;
  });
}

export function readCases(tests: Tree | undefined, text: string): Case[] {
  const lines = caseLines(text);
  return asList(tests)
    .map(asMap)
    .map(({ name, steps }, index) => ({
      name: asText(name) ?? "",
      line: lines[index],
      steps: asList(steps).map(readStep),
    }));
}
