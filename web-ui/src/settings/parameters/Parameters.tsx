import { Eraser, Hash, Lock, Plus, Trash2 } from "lucide-react";

import { useSession } from "../../api";
import { tryEdit, useFlow, useParam } from "../../flow";
import { Badge, Button, confirm, IconButton, Row, toastError } from "../../ui";
import { Problems } from "../form/Problems";
import { forgetValue } from "../form/secrets";
import { Listing, scrollTo } from "../Listing";
import styles from "../settings.module.css";
import { confirmDeletion, UsedBy } from "../UsedBy";
import { declarationOf, parameterNames, usersOfParameter } from "./declaration";
import { askParameter, askValue } from "./dialogs";

const SOURCES = {
  default: "The flow's default",
  given: "Given when the server started",
  stored: "Stored on this server",
};

async function forget(name: string) {
  const message = "This cannot be undone. Its default, or the value that the server was started with, then applies.";
  if (await confirm({ title: `Forget the stored value of ${name}?`, message, action: "Forget", danger: true })) {
    await forgetValue(name).catch(toastError);
  }
}

function ParameterRow({ name }: { name: string }) {
  const flow = useFlow();
  const isSought = useParam("parameter") === name;
  const { description, optional } = declarationOf(flow.tree, name);
  const { source = "unset", value, secret } = flow.parameters[name] ?? {};
  const users = usersOfParameter(flow.tree, name);
  const isMissing = source === "unset" && !optional;
  const problems = flow.problems.filter((problem) => problem.component === "parameter" && problem.name === name);
  const remove = async () =>
    (await confirmDeletion(name, users)) && tryEdit([{ op: "remove", path: ["parameters", name] }]);
  return (
    <tr aria-selected={isSought || undefined} ref={isSought ? scrollTo : undefined}>
      <th scope="row">
        <Row gap={1}>
          {name}
          {secret && <Lock size={12} role="img" aria-label="Secret" />}
        </Row>
        <p className={styles.help}>{description}</p>
      </th>
      <td>
        {source === "unset" ? (
          <Badge tone={optional ? "neutral" : "danger"}>{optional ? "Not set, and optional" : "Needs a value"}</Badge>
        ) : (
          <>
            {secret ? <Badge tone="success">Set</Badge> : <code>{value}</code>}
            <p className={styles.help}>{SOURCES[source]}</p>
          </>
        )}
        {!isMissing && <Problems problems={problems} />}
      </td>
      <td>
        <UsedBy names={users} />
      </td>
      <td>
        {useSession().canEdit && (
          <Row gap={1} className={styles.rowActions}>
            {source === "stored" && (
              <IconButton
                size="sm"
                icon={Eraser}
                label={`Forget the stored value of ${name}`}
                onClick={() => forget(name)}
              />
            )}
            <Button
              size="sm"
              variant={isMissing ? "primary" : "default"}
              aria-label={`Set value of ${name}`}
              onClick={() => askValue(name)}
            >
              Set value
            </Button>
            <Button size="sm" aria-label={`Edit ${name}`} onClick={() => askParameter(name)}>
              Edit
            </Button>
            <IconButton size="sm" icon={Trash2} label={`Delete ${name}`} onClick={remove} />
          </Row>
        )}
      </td>
    </tr>
  );
}

export function Parameters() {
  const names = parameterNames(useFlow());
  const add = useSession().canEdit && (
    <Button icon={Plus} onClick={() => askParameter()}>
      Add parameter
    </Button>
  );
  return (
    <Listing
      title="Parameters"
      description="Values that settings share, or that differ between servers, and secrets."
      column="Value"
      icon={Hash}
      advice="A secret that you type into a setting becomes one by itself."
      add={add}
      rows={names.map((name) => (
        <ParameterRow key={name} name={name} />
      ))}
    />
  );
}
