import { flushSync } from "react-dom";

import type { Schema } from "../../api";
import { getFlow, tryEdit } from "../../flow";
import { confirm, Message, toastError } from "../../ui";
import { openAt } from "../code/complete";
import { attributeNameFor, expressionName, stepsOf, templateAttribute, templateName } from "../code/paths";
import { showTab } from "../inspector/tab";
import { choose } from "./chosen";
import { extractionOf } from "./extraction";
import { chooseTarget, useTargets, type Target } from "./targets";

function findTarget(forAttribute: boolean) {
  flushSync(() => showTab("settings"));
  const target = chooseTarget(useTargets.getState(), forAttribute);
  const what = forAttribute ? "an attribute" : "a field";
  if (!target) toastError(`None of the settings that are shown takes ${what}. Look under More settings.`);
  target?.element.current?.scrollIntoView({ block: "nearest" });
  return target;
}

const inMustache = (name: string) => (before: string) =>
  before.lastIndexOf("{{") > before.lastIndexOf("}}") ? name : `{{${name}}}`;

function writeAttribute(target: Target, attribute: string) {
  if (target.kind === "template") return target.write(inMustache(templateAttribute(attribute)));
  const name = expressionName(attribute);
  target.write((before) => (before.endsWith("${") && openAt(before).length > 0 ? `${name}}` : `\${${name}}`));
}

export function pickAttribute(name: string) {
  const target = findTarget(true);
  if (target) writeAttribute(target, name);
}

/** Writes whatever gives the content's field at `path`, in the language of the setting that takes it. */
export async function pickPath(
  processor: string,
  path: string,
  file: Schema["FlowFileView"],
  types: Schema["ProcessorType"][],
) {
  const target = findTarget(false);
  const steps = stepsOf(path);
  if (!target) return;
  if (target.kind === "json-path") return target.write(() => path);
  if (target.kind === "template") return target.write(inMustache(templateName(steps)));

  const [first] = steps;
  const isAttribute = steps.length === 1 && typeof first === "string" && Object.hasOwn(file.attributes, first);
  if (isAttribute && !["uuid", "filename", "path"].includes(first)) return writeAttribute(target, first);
  const extraction = extractionOf(getFlow(), types, processor, path, Object.keys(file.attributes));
  const why = `${target.label} can read attributes, and \`${attributeNameFor(steps)}\` is in the content.`;
  if (!extraction) return toastError(`${why} Connect a processor before this one that copies it into an attribute.`);
  const { attribute, how, action, edits } = extraction;
  if (edits.length > 0) {
    const message = <Message text={`${why} ${how}`} />;
    if (!(await confirm({ title: `Make ${attribute} an attribute?`, message, action })) || !(await tryEdit(edits)))
      return;
  }
  choose(processor, { index: undefined, wanted: attribute });
  writeAttribute(target, attribute);
}
