import { useMutation } from "@tanstack/react-query";
import { Plug, PlugZap, Plus, Trash2 } from "lucide-react";

import { useCatalog, useSession } from "../../api";
import { asText, tryEdit, useFlow, useParam } from "../../flow";
import { Badge, Button, IconButton, Menu, Row, toast, toastError } from "../../ui";
import { Problems } from "../form/Problems";
import { Listing, scrollTo } from "../Listing";
import styles from "../settings.module.css";
import { confirmDeletion, UsedBy } from "../UsedBy";
import { askService } from "./ServiceDialog";
import { serviceNames, serviceNode, testService, usersOfService } from "./services";

function ServiceRow({ name }: { name: string }) {
  const flow = useFlow();
  const { canEdit } = useSession();
  const catalog = useCatalog();
  const isSought = useParam("service") === name;
  const node = serviceNode(flow.tree, name);
  const type = asText(node.type) ?? "";
  const users = usersOfService(flow, catalog.processors, name);
  const test = useMutation({
    mutationFn: () => testService(name),
    onSuccess: ({ ok, message }) => (ok ? toast(`\`${name}\`: ${message}`) : toastError(`\`${name}\`: ${message}`)),
    onError: toastError,
  });
  const remove = async () =>
    (await confirmDeletion(name, users)) && tryEdit([{ op: "remove", path: ["services", name] }]);
  return (
    <tr aria-selected={isSought || undefined} ref={isSought ? scrollTo : undefined}>
      <th scope="row">
        {name}
        <p className={styles.help}>{asText(node.description)}</p>
      </th>
      <td>
        <Row>
          {type}
          {test.data && (
            <Badge tone={test.data.ok ? "success" : "danger"}>{test.data.ok ? "Reached" : "Not reached"}</Badge>
          )}
        </Row>
        <Problems
          problems={flow.problems.filter((problem) => problem.component === "service" && problem.name === name)}
        />
      </td>
      <td>
        <UsedBy names={users} />
      </td>
      <td>
        <Row gap={1} className={styles.rowActions}>
          {canEdit && catalog.services.some((each) => each.name === type && each.can_test) && (
            <Button size="sm" icon={PlugZap} busy={test.isPending} onClick={() => test.mutate()}>
              Test connection
            </Button>
          )}
          <Button
            size="sm"
            aria-label={`${canEdit ? "Edit" : "View"} ${name}`}
            onClick={() => (test.reset(), askService(type, name))}
          >
            {canEdit ? "Edit" : "View"}
          </Button>
          {canEdit && <IconButton size="sm" icon={Trash2} label={`Delete ${name}`} onClick={remove} />}
        </Row>
      </td>
    </tr>
  );
}

export function Services() {
  const names = serviceNames(useFlow((flow) => flow.tree));
  const items = useCatalog().services.map(({ name }) => ({ label: name, onSelect: () => askService(name) }));
  const add = useSession().canEdit && <Menu items={items} trigger={<Button icon={Plus}>Add service</Button>} />;
  return (
    <Listing
      title="Services"
      description="What processors share, such as a Kafka cluster."
      column="Type"
      icon={Plug}
      advice="A processor that needs one will offer to add it."
      add={add}
      rows={names.map((name) => (
        <ServiceRow key={name} name={name} />
      ))}
    />
  );
}
