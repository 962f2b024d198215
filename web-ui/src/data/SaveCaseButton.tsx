import { useMutation } from "@tanstack/react-query";
import { FlaskConical } from "lucide-react";
import { useState } from "react";

import { api, body, type Schema } from "../api";
import { acceptFlow, getFlow, navigate, useUndoStacks, viewHref } from "../flow";
import { ask, Button, Callout, Dialog, ErrorCallout, Field, Input, Message, toast } from "../ui";
import { Report } from "./Report";

interface SaveCaseProps {
  /** The processor that takes the FlowFile, or the source that gave it. */
  processor: string;
  file: Schema["FlowFileView"];
}

async function saveCase(name: string, { processor, file }: SaveCaseProps) {
  const { name: flow, revision: base } = getFlow();
  const newCase = { name, processor, handle: file.handle, base };
  const saved = await body(api.POST("/api/flows/{flow}/cases", { params: { path: { flow } }, body: newCase }));
  acceptFlow(saved.outcome.flow);
  useUndoStacks.setState(({ undo }) => ({ undo: [...undo, saved.outcome.flow.revision], redo: [] }));
  return saved;
}

function SaveCaseDialog({ close, ...props }: SaveCaseProps & { close: () => void }) {
  const [name, setName] = useState("");
  const showTest = () => navigate(viewHref("tests", { test: name.trim() }));
  const save = useMutation({
    mutationFn: () => saveCase(name.trim(), props),
    onSuccess({ passed }) {
      if (!passed) return;
      close();
      toast("The test is saved, and it passes.", { label: "Show", run: showTest });
    },
  });

  if (save.data?.passed === false) {
    const footer = (
      <>
        <Button onClick={() => (close(), showTest())}>Show the test</Button>
        <Button variant="primary" autoFocus onClick={close}>
          Done
        </Button>
      </>
    );
    return (
      <Dialog key="saved" size="md" title="The test is saved" onClose={close} footer={footer}>
        <Callout tone="warning" title="It fails for now.">
          It will pass once the flow handles this FlowFile.
        </Callout>
        <Report text={save.data.report} />
      </Dialog>
    );
  }
  return (
    <Dialog
      title="Save as test"
      description={
        <Message
          text={`This FlowFile becomes a test of \`${props.processor}\`. Its content and attributes are written into the flow file.`}
        />
      }
      onClose={close}
      onSubmit={() => save.isPending || save.mutate()}
      footer={
        <>
          <Button onClick={close}>Cancel</Button>
          <Button type="submit" variant="primary" busy={save.isPending} disabled={!name.trim()}>
            Save and run
          </Button>
        </>
      }
    >
      <Field label="Name" help="Say what should happen, such as “a late train reaches Slack”.">
        <Input autoFocus value={name} onChange={(event) => setName(event.target.value)} />
      </Field>
      <ErrorCallout error={save.error} />
    </Dialog>
  );
}

export default function SaveCaseButton(props: SaveCaseProps) {
  return (
    <Button
      size="sm"
      variant="ghost"
      icon={FlaskConical}
      onClick={() => ask((close) => <SaveCaseDialog {...props} close={() => close()} />)}
    >
      Save as test
    </Button>
  );
}
