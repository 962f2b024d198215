import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { api, body, isApiError } from "../../api";
import { flowHref, navigate } from "../../flow";
import { ask, Callout, Field, FormDialog, Input } from "../../ui";
import { flowsQuery } from "./actions";
import { suggestName, withName } from "./naming";

const LARGEST_FILE = 8 << 20;

function NewFlowDialog({ onClose }: { onClose: () => void }) {
  const [name, setName] = useState("");
  async function submit() {
    const flow = await body(api.POST("/api/flows", { body: { name: name.trim() } }));
    navigate(flowHref(flow.name));
  }
  return (
    <FormDialog title="New flow" action="Create flow" submit={submit} onClose={onClose}>
      <Field label="Name" help="Its queues and state are kept under this name, so it cannot be changed later.">
        <Input required placeholder="buses" value={name} onChange={(event) => setName(event.target.value)} />
      </Field>
    </FormDialog>
  );
}

export const askNewFlow = () => ask((close) => <NewFlowDialog onClose={close} />);

function ImportDialog({ filename, text, onClose }: { filename: string; text: string; onClose: () => void }) {
  const [typed, setTyped] = useState(suggestName(text, filename));
  const name = typed.trim();
  const exists = useQuery(flowsQuery).data?.some((flow) => flow.name === name);
  async function submit() {
    const request = { params: { path: { flow: name } }, body: { text: withName(text, name), draft: true } };
    await api.PUT("/api/flows/{flow}", request).catch((error) => {
      if (!isApiError(error, "holds_data")) throw error;
      throw new Error("This would remove a queue that holds data. Paste the text into the flow's YAML view instead.");
    });
    navigate(flowHref(name));
  }
  return (
    <FormDialog
      title={`Import ${filename}`}
      description="New sources stay stopped until you start them."
      action={exists ? "Replace flow" : "Import flow"}
      danger={exists}
      submit={submit}
      onClose={onClose}
    >
      <Field label="Name">
        <Input required value={typed} onChange={(event) => setTyped(event.target.value)} />
      </Field>
      {exists && (
        <Callout tone="warning">
          A flow has this name already. Importing replaces it, as a revision that you can undo.
        </Callout>
      )}
    </FormDialog>
  );
}

async function readText(file: File) {
  if (file.size > LARGEST_FILE) throw new Error(`\`${file.name}\` is over 8 MB, the limit for a flow file.`);
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`\`${file.name}\` is not UTF-8 text.`);
  }
}

export async function askImport(file: File) {
  const text = await readText(file);
  await ask((close) => <ImportDialog filename={file.name} text={text} onClose={close} />);
}
