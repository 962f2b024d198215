// For tests.

import type { Schema } from "../api";

export function fileWith(attributes: Record<string, string>, excerpt = ""): Schema["FlowFileView"] {
  return { handle: "", uuid: attributes.uuid ?? "", size: excerpt.length, attributes, excerpt };
}

export function eventWith(fields: Partial<Schema["HistoryEvent"]>): Schema["HistoryEvent"] {
  const output_count = fields.outputs?.length ?? 0;
  return {
    id: "",
    at: 0,
    processor: "",
    kind: "processed",
    parents: [],
    inputs: [],
    outputs: [],
    output_count,
    ...fields,
  };
}
