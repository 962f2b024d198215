import { Pencil, Plus } from "lucide-react";

import type { Schema } from "../../api";
import { asText, useFlow } from "../../flow";
import { Button, Callout, IconButton, Row } from "../../ui";
import { Pick } from "../form/ChoiceControl";
import { useForm, type ControlProps } from "../form/context";
import { askService } from "./ServiceDialog";
import { servicesOfType } from "./services";

/** Picks among the flow's services of one type, or makes one. */
export function ServiceControl({ use, ...props }: ControlProps & { use: Schema["ServiceUse"] }) {
  const { readOnly } = useForm();
  const names = servicesOfType(
    useFlow((flow) => flow.tree),
    use.type,
  );
  const implied = use.required && names.length === 1 ? names[0] : undefined;
  const current = asText(props.value) ?? implied;

  async function add() {
    const name = await askService(use.type);
    if (name) props.onChange(name);
  }
  async function change() {
    const name = await askService(use.type, current);
    if (name && props.value) props.onChange(name);
  }

  if (use.required && names.length === 0) {
    const button = (
      <Button size="sm" variant="primary" icon={Plus} onClick={add}>
        Add {use.type} service
      </Button>
    );
    return (
      <Callout tone="accent" action={!readOnly && button}>
        This flow has none yet.
      </Callout>
    );
  }
  const none = implied ? `Default (${implied})` : use.required ? "Choose…" : "Not set";
  return (
    <Row gap={1}>
      <Pick {...props} none={none} choices={names.map((name) => ({ value: name, label: name }))} />
      {!readOnly && current && names.includes(current) && (
        <IconButton icon={Pencil} label={`Edit ${current}`} onClick={change} />
      )}
      {!readOnly && <IconButton icon={Plus} label={`Add ${use.type} service`} onClick={add} />}
    </Row>
  );
}
