import { useState } from "react";

import { useSession } from "../api";
import { asText, tryEdit, useFlow } from "../flow";
import { Field, Page, Textarea } from "../ui";
import { editsFor } from "./draft/changes";
import { Parameters } from "./parameters/Parameters";
import { Services } from "./services/Services";

function Description() {
  const { canEdit } = useSession();
  const live = useFlow((flow) => asText(flow.tree.description) ?? "");
  const [typed, setTyped] = useState<string>();
  async function save() {
    if (typed === undefined) return;
    const edits = editsFor([], [{ path: ["description"], value: typed || undefined }]);
    if (typed === live || (await tryEdit(edits))) setTyped((now) => (now === typed ? undefined : now));
  }
  return (
    <Field label="Description" help={canEdit && "Shown in the list of flows. It is saved when you leave the field."}>
      <Textarea
        rows={2}
        readOnly={!canEdit}
        placeholder={canEdit ? "What this flow is for" : "None"}
        value={typed ?? live}
        onChange={(event) => setTyped(event.target.value)}
        onBlur={save}
      />
    </Field>
  );
}

export default function SettingsView() {
  return (
    <Page title="Settings">
      <Description />
      <Parameters />
      <Services />
    </Page>
  );
}
