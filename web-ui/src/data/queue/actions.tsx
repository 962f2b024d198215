import { useState } from "react";

import { queryClient, type Schema } from "../../api";
import { getFlow, useFlow } from "../../flow";
import { ask, Button, confirm, Dialog, Field, plural, Select, toast, toastError } from "../../ui";
import { takeFromQueues } from "./requests";

/** FlowFiles to act on, which may be in several queues. */
export interface Batch {
  queues: number[];
  files: Schema["Selection"];
  count: number;
}

/** The start of the key of every query that lists what is queued. */
export const QUEUED = "queued";

const flowFiles = (count: number) => plural(count, "FlowFile");

async function takeOut(how: "move" | "delete", { queues, files }: Batch, say: (files: string) => string, to?: string) {
  try {
    const count = await takeFromQueues(how, getFlow().name, queues, { files, to });
    toast(count > 0 ? say(flowFiles(count)) : "They had already left the queue.");
    return true;
  } catch (error) {
    toastError(error);
    return false;
  } finally {
    await queryClient.invalidateQueries({ queryKey: [QUEUED] });
  }
}

function MoveDialog({ count, answer }: { count: number; answer: (to?: string) => void }) {
  const processors = Object.keys(useFlow((flow) => flow.processors));
  const [to, setTo] = useState("");
  return (
    <Dialog
      title={`Move ${flowFiles(count)}`}
      description="The processor that you choose takes them as its input."
      onClose={() => answer()}
      onSubmit={() => answer(to)}
      footer={
        <>
          <Button onClick={() => answer()}>Cancel</Button>
          <Button type="submit" variant="primary" disabled={!to}>
            Move
          </Button>
        </>
      }
    >
      <Field label="Processor">
        <Select
          value={to}
          onChange={setTo}
          options={[{ value: "", label: "Choose one", disabled: true }, ...processors]}
        />
      </Field>
    </Dialog>
  );
}

// Each of these gives whether it was done.

export async function move(batch: Batch) {
  const to = await ask<string>((answer) => <MoveDialog count={batch.count} answer={answer} />);
  return to !== undefined && takeOut("move", batch, (files) => `Moved ${files} to \`${to}\`.`, to);
}

export async function retry(batch: Batch) {
  const title = `Retry ${flowFiles(batch.count)}?`;
  const message = "Each goes back into the processor where it failed. Those that fail again return here.";
  const isAgreed = batch.files.select === "positions" || (await confirm({ title, message, action: "Retry" }));
  return isAgreed && takeOut("move", batch, (files) => `Sent ${files} to be tried again.`);
}

export async function remove(batch: Batch, action: "Delete" | "Discard") {
  const title = `${action} ${flowFiles(batch.count)}?`;
  const alsoNew = batch.files.select === "positions" ? "" : " Any that arrive before you confirm go too.";
  const isAgreed = await confirm({ title, message: `This cannot be undone.${alsoNew}`, action, danger: true });
  return isAgreed && takeOut("delete", batch, (files) => `${action === "Delete" ? "Deleted" : "Discarded"} ${files}.`);
}
