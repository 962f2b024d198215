import { useMutation } from "@tanstack/react-query";
import { useState } from "react";

import { isApiError } from "../../api";
import { edit, getFlow, type Edit } from "../../flow";
import { ask, Button, Checkbox, Dialog, ErrorCallout, Field, Input, Message } from "../../ui";
import { storeValue } from "../form/secrets";
import { reference } from "../names";
import { declarationOf, writeDeclaration, type Declaration } from "./declaration";

function Footer({
  action,
  isBusy,
  isReady,
  close,
}: {
  action: string;
  isBusy: boolean;
  isReady: boolean;
  close: () => void;
}) {
  return (
    <>
      <Button onClick={close}>Cancel</Button>
      <Button type="submit" variant="primary" busy={isBusy} disabled={!isReady}>
        {action}
      </Button>
    </>
  );
}

const SECRET = { type: "password", autoComplete: "new-password" };

function ParameterDialog({ existing, close }: { existing?: string; close: () => void }) {
  const [{ tree, revision, parameters }] = useState(getFlow);
  const original = declarationOf(tree, existing ?? "");
  const [typedName, setName] = useState(existing ?? "");
  const [declaration, setDeclaration] = useState(original);
  const [secret, setSecret] = useState("");
  const change = (part: Partial<Declaration>) => setDeclaration({ ...declaration, ...part });
  const name = typedName.trim();
  const isTaken = name !== existing && Object.hasOwn(parameters, name);

  const save = useMutation({
    async mutationFn(base: number | undefined) {
      const edits: Edit[] = [];
      if (existing && name !== existing) edits.push({ op: "rename_parameter", name: existing, to: name });
      if (!existing || JSON.stringify(declaration) !== JSON.stringify(original)) {
        edits.push({ op: "set", path: ["parameters", name], value: writeDeclaration(declaration) });
      }
      if (edits.length > 0 && !(await edit(edits, { base }))) return;
      if (declaration.secret && secret) await storeValue(name, secret);
      close();
    },
    gcTime: 0,
  });
  const isConflict = isApiError(save.error, "conflict");
  const action = isConflict ? "Keep mine" : existing ? "Apply" : "Add parameter";
  return (
    <Dialog
      title={existing ? "Parameter" : "New parameter"}
      onClose={close}
      onSubmit={() => save.mutate(isConflict ? undefined : revision)}
      footer={<Footer action={action} isBusy={save.isPending} isReady={name !== "" && !isTaken} close={close} />}
    >
      <Field
        label="Name"
        error={isTaken && "Another parameter has this name."}
        help={<Message text={`Any setting can then hold \`${reference(name || "name")}\`.`} />}
      >
        <Input mono value={typedName} onChange={(event) => setName(event.target.value)} />
      </Field>
      <Checkbox
        label="Secret: its value is never shown or written in the flow"
        checked={declaration.secret}
        onChange={(secret) => change({ secret })}
      />
      {declaration.secret ? (
        <Field
          key="secret"
          label="Value"
          help={`It is stored encrypted.${existing ? " Leave this empty to change nothing." : ""}`}
        >
          <Input {...SECRET} value={secret} onChange={(event) => setSecret(event.target.value)} />
        </Field>
      ) : (
        <Field
          key="default"
          label="Default"
          help="It is written in the flow, and applies unless another value is given."
        >
          <Input mono value={declaration.default} onChange={(event) => change({ default: event.target.value })} />
        </Field>
      )}
      <Field label="Description">
        <Input value={declaration.description} onChange={(event) => change({ description: event.target.value })} />
      </Field>
      <Checkbox
        label="Optional: the flow may run without a value"
        checked={declaration.optional}
        onChange={(optional) => change({ optional })}
      />
      <ErrorCallout error={save.error} />
    </Dialog>
  );
}

function ValueDialog({ name, close }: { name: string; close: () => void }) {
  const [parameter] = useState(() => getFlow().parameters[name]);
  const [value, setValue] = useState(parameter?.value ?? "");
  const save = useMutation({ mutationFn: () => storeValue(name, value), onSuccess: () => close(), gcTime: 0 });
  return (
    <Dialog
      title={`Set ${name}`}
      description="The value is kept encrypted on this server, outside the flow file. It applies at once, and comes before any other."
      onClose={close}
      onSubmit={save.mutate}
      footer={<Footer action="Store" isBusy={save.isPending} isReady={value !== ""} close={close} />}
    >
      <Field label="Value">
        <Input
          mono
          {...(parameter?.secret && SECRET)}
          value={value}
          onChange={(event) => setValue(event.target.value)}
        />
      </Field>
      <ErrorCallout error={save.error} />
    </Dialog>
  );
}

export const askParameter = (existing?: string) =>
  ask((close) => <ParameterDialog existing={existing} close={() => close()} />);

export const askValue = (name: string) => ask((close) => <ValueDialog name={name} close={() => close()} />);
