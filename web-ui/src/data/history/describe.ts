import type { Schema } from "../../api";
import { formatBytes, plural } from "../../ui/format";
import { attributeRows, plainlyDiffers } from "../content/changes";

type Event = Schema["HistoryEvent"];

export const ERROR_MESSAGE = "error.message";
const MOST_NAMED = 3;

/** `original` is only the input again, so it comes last. */
export const outputsOf = ({ outputs }: Event) =>
  outputs.toSorted((a, b) => Number(a.relationship === "original") - Number(b.relationship === "original"));

export const relationshipsOf = (event: Event) =>
  [...new Set(outputsOf(event).map((it) => it.relationship))].filter(Boolean);

/** The FlowFile that stands for an event in a list. */
export const fileOf = (event: Event) => outputsOf(event)[0]?.file ?? event.inputs[0];

export function causeOf({ kind, outputs, inputs }: Event) {
  if (kind !== "failed") return undefined;
  const files = [...outputs.map(({ file }) => file), ...inputs];
  return files.map(({ attributes }) => attributes[ERROR_MESSAGE]).find(Boolean) ?? "";
}

const FATES: Partial<Record<Event["kind"], string>> = {
  expired: "Waited too long, and expired",
  moved: "Moved, retried or replayed by hand",
  deleted: "Deleted by hand",
};

/** What a step did, in a line. Content is said to differ only where its size or its start shows that. */
export function summaryOf(event: Event): string {
  const { kind, inputs, output_count } = event;
  const told = causeOf(event) ?? FATES[kind];
  if (told !== undefined) return told;
  const [input] = inputs;
  const output = outputsOf(event)[0]?.file;
  const made = output_count - event.outputs.filter(({ relationship }) => relationship === "original").length;
  if (!output) return kind === "delivered" ? "Delivered" : "Sent nothing on";
  if (!input) return `Brought in ${made > 1 ? plural(made, "FlowFile") : formatBytes(output.size)}`;
  if (inputs.length > 1) return `Merged into ${formatBytes(output.size)}`;
  if (made > 1) return `Gave ${plural(output_count, "FlowFile")}`;

  const rows = attributeRows(output, input).filter(({ name, change }) => change && name !== "uuid");
  const named = (verb: string, isRemoved: boolean) => {
    const names = rows.filter(({ change }) => (change === "removed") === isRemoved).map(({ name }) => name);
    return (
      names.length > 0 && `${verb} ${names.length > MOST_NAMED ? plural(names.length, "attribute") : names.join(", ")}`
    );
  };
  const parts = [
    kind === "delivered" && "Delivered",
    plainlyDiffers(input, output) && `Content ${formatBytes(input.size)} → ${formatBytes(output.size)}`,
    named("Set", false),
    named("Removed", true),
  ];
  return parts.filter(Boolean).join(" · ") || "Passed on";
}
