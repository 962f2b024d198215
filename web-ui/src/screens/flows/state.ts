import type { Schema } from "../../api";
import type { State } from "../../ui";

export type Counts = Pick<Schema["FlowSummary"], "running" | "stopped" | "invalid" | "troubled">;

/** A whole flow's state: the worst that holds for any of its processors. */
export function summarise({ running, stopped, invalid, troubled }: Counts): { state: State; words: string } {
  if (invalid > 0) return { state: "invalid", words: `${invalid} invalid` };
  if (troubled > 0) return { state: "retrying", words: `${troubled} retrying` };
  if (running > 0) return { state: "running", words: stopped > 0 ? `Running, ${stopped} stopped` : "Running" };
  return stopped > 0 ? { state: "stopped", words: "Stopped" } : { state: "disabled", words: "Empty" };
}
