import { StickyNote } from "lucide-react";

import { useCatalog } from "../api";
import { select, shortName, useFlow, type Item, type Selected } from "../flow";
import { InspectorHeader } from "../shell/panels";
import { Panel } from "../ui";
import { PortIcon } from "./boxes/PortBox";
import { GroupInspector } from "./inspectors/GroupInspector";
import styles from "./inspectors/inspectors.module.css";
import { Actions, Body, Part, SavedField } from "./inspectors/parts";
import { isInput, noteText } from "./model/graph";
import { ItemIcon } from "./pickers/Finder";
import { boxesIn, rename, setNote } from "./state/commands";

function NoteInspector({ item }: { item: Item }) {
  const text = useFlow((flow) => noteText(flow, item.name));
  return (
    <>
      <InspectorHeader icon={<StickyNote />} title="Note" />
      <Body>
        <Part>
          <SavedField label="Text" rows={8} value={text} save={(typed) => setNote(item.name, typed)} />
        </Part>
        <Actions items={[item]} without={["Edit"]} />
      </Body>
    </>
  );
}

function PortInspector({ item }: { item: Item }) {
  const { name } = item;
  const help = isInput(name)
    ? "Wires from outside lead to this input. It passes their data on to what it is connected to here."
    : "What reaches this output goes on along its wires outside the group.";
  return (
    <>
      <InspectorHeader icon={<PortIcon name={name} />} title={shortName(name)} />
      <Body>
        <Part>
          <SavedField label="Name" value={shortName(name)} help={help} save={(to) => rename(name, to)} />
        </Part>
        <Actions items={[item]} without={["Rename"]} />
      </Body>
    </>
  );
}

const MOST_LISTED = 100;

function SeveralInspector({ items }: { items: Selected[] }) {
  // What can be done to them follows their states.
  useFlow();
  const boxes = boxesIn(items).slice(0, MOST_LISTED);
  return (
    <>
      <InspectorHeader title={`${items.length} selected`} />
      <Body>
        {boxes.length > 0 && (
          <ul className={styles.members}>
            {boxes.map((box) => {
              const type = box.kind === "processor" ? box.type : box.kind;
              return (
                <li key={box.name}>
                  <button type="button" onClick={() => select(box)}>
                    <ItemIcon kind={box.kind} name={box.name} type={type} />
                    <span className="truncate">{shortName(box.name)}</span> <span className={styles.help}>{type}</span>
                  </button>
                </li>
              );
            })}
          </ul>
        )}
        <Actions items={items} />
      </Body>
    </>
  );
}

const INSPECTORS = { group: GroupInspector, note: NoteInspector, port: PortInspector };

export default function ItemInspector({ items }: { items: Selected[] }) {
  // The scene reads the catalogue outside rendering, so it must have loaded.
  useCatalog();
  const [item] = items;
  if (items.length > 1 || !item || item.kind === "wire" || item.kind === "processor") {
    return (
      <Panel>
        <SeveralInspector items={items} />
      </Panel>
    );
  }
  const Inspector = INSPECTORS[item.kind];
  return (
    <Panel>
      <Inspector item={item} />
    </Panel>
  );
}
