import clsx from "clsx";
import { ArrowDownFromLine, ArrowDownToLine, ChevronRight, Network, Plus, Search, StickyNote } from "lucide-react";
import { Fragment } from "react";

import { useSession } from "../../api";
import { openGroup, useFlowName, useOpenGroup } from "../../flow";
import { Button, IconButton } from "../../ui";
import { KEYS } from "../state/actions";
import { addItem, tidy } from "../state/commands";
import { addToSelection, openSearch } from "../state/pickers";
import styles from "./chrome.module.css";

function Breadcrumbs({ group }: { group: string }) {
  const parts = group.split("/");
  const around = [useFlowName(), ...parts.slice(0, -1)];
  return (
    <nav aria-label="Groups" className={clsx(styles.island, styles.crumbs)}>
      {around.map((label, depth) => (
        <Fragment key={depth}>
          <Button variant="ghost" onClick={() => openGroup(parts.slice(0, depth).join("/"))}>
            {label}
          </Button>
          <ChevronRight size={13} />
        </Fragment>
      ))}
      <strong aria-current="location" className="truncate">
        {parts.at(-1)}
      </strong>
    </nav>
  );
}

export function Toolbar() {
  const { canEdit } = useSession();
  const group = useOpenGroup();
  return (
    <div className={clsx(styles.corner, styles.toolbar)}>
      <div className={styles.island}>
        {canEdit && (
          <>
            <Button variant="primary" icon={Plus} onClick={() => addToSelection()}>
              Add processor
            </Button>
            <IconButton icon={StickyNote} label="Add a note" onClick={() => addItem("notes")} />
            {group && <IconButton icon={ArrowDownFromLine} label="Add an input" onClick={() => addItem("inputs")} />}
            {group && <IconButton icon={ArrowDownToLine} label="Add an output" onClick={() => addItem("outputs")} />}
            <span className={styles.rule} />
            <IconButton icon={Network} label="Tidy the layout" shortcut={KEYS.tidy} onClick={tidy} />
          </>
        )}
        <IconButton icon={Search} label="Search the flow" shortcut={KEYS.search} onClick={openSearch} />
      </div>
      {group && <Breadcrumbs group={group} />}
    </div>
  );
}
