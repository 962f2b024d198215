import { FolderOpen, Layers, Plus, Trash2 } from "lucide-react";

import { useSession } from "../../api";
import { asText, edit, groupNode, groupPath, openGroup, shortName, useFlow, type Item } from "../../flow";
import { InspectorHeader } from "../../shell/panels";
import { Button, formatCount, formatRate, IconButton, Row } from "../../ui";
import { States, useGroupTraffic } from "../boxes/GroupBox";
import { groupShape } from "../model/graph";
import { addPort, change, rename } from "../state/commands";
import { runActions } from "../state/running";
import styles from "./inspectors.module.css";
import { Actions, Body, Figures, Part, SavedField } from "./parts";

const PORTS = {
  inputs: { title: "Inputs", one: "input", none: "Nothing can lead into this group until it has an input." },
  outputs: { title: "Outputs", one: "output", none: "Nothing can leave this group until it has an output." },
};

function Ports({ group, section, ports }: { group: string; section: keyof typeof PORTS; ports: string[] }) {
  const { canEdit } = useSession();
  const { title, one, none } = PORTS[section];
  const add = canEdit && (
    <Button variant="ghost" size="sm" icon={Plus} onClick={() => addPort(group, section)}>
      Add {one}
    </Button>
  );
  return (
    <Part title={title} aside={add}>
      {ports.length === 0 && <p className={styles.help}>{none}</p>}
      {ports.map((port) => (
        <Row key={port} className={styles.port}>
          <SavedField
            isBare
            label={`Name of the ${one} ${shortName(port)}`}
            value={shortName(port)}
            save={(to) => rename(port, to)}
          />
          {canEdit && (
            <IconButton
              icon={Trash2}
              label={`Remove the ${one} ${shortName(port)}`}
              onClick={() => change([{ op: "delete", names: [port] }])}
            />
          )}
        </Row>
      ))}
    </Part>
  );
}

export function GroupInspector({ item }: { item: Item }) {
  const { name } = item;
  const { canEdit } = useSession();
  const flow = useFlow();
  const { size, states, inlets, outlets } = groupShape(flow, name);
  const { rate, queued, deadLetters, retrying } = useGroupTraffic(name);
  const running = canEdit ? runActions(flow, [name]) : [];
  const path = [...groupPath(name), "description"];
  return (
    <>
      <InspectorHeader icon={<Layers />} title={shortName(name)} />
      <Body>
        <Part>
          <Row>
            <Button variant="primary" icon={FolderOpen} onClick={() => openGroup(name)}>
              Open
            </Button>
            {running.map(({ label, icon, onSelect }) => (
              <Button key={label} icon={icon} onClick={onSelect}>
                {label}
              </Button>
            ))}
          </Row>
          <Figures
            figures={{
              Processors: formatCount(size),
              Busiest: formatRate(rate),
              Queued: formatCount(queued),
              "Dead letters": formatCount(deadLetters),
            }}
          />
          {size > 0 && (
            <p className={styles.help}>
              <States states={states} retrying={retrying} />
            </p>
          )}
        </Part>
        <Part>
          <SavedField label="Name" value={shortName(name)} save={(to) => rename(name, to)} />
          <SavedField
            label="Description"
            rows={2}
            value={asText(groupNode(flow.tree, name).description) ?? ""}
            save={(value) => edit([value ? { op: "set", path, value } : { op: "remove", path }])}
          />
        </Part>
        <Ports group={name} section="inputs" ports={inlets} />
        <Ports group={name} section="outputs" ports={outlets} />
        <Actions items={[item]} without={["Open", "Rename", ...running.map(({ label }) => label)]} />
      </Body>
    </>
  );
}
