import { Ellipsis } from "lucide-react";

import { shortName, useFlow, useSelection } from "../../flow";
import { Button, Menu, Tooltip } from "../../ui";
import type { Box } from "../model/graph";
import { actionsFor, asMenu } from "../state/actions";
import { runActions } from "../state/running";
import { apart } from "./apart";
import styles from "./boxes.module.css";

export function Tools({ box, hasMenu }: { box: Box; hasMenu: boolean }) {
  const actions = runActions(useFlow(), [box.name]);
  const selection = useSelection();
  const name = shortName(box.name);
  if (actions.length === 0 && !hasMenu) return null;
  return (
    <div {...apart(styles.tools)}>
      <div>
        {actions.map(({ label, icon, onSelect }) => (
          <Tooltip key={label} content={label} side="right">
            <Button variant="ghost" size="sm" icon={icon} aria-label={`${label} ${name}`} onClick={onSelect} />
          </Tooltip>
        ))}
        {hasMenu && (
          <Menu
            align="start"
            trigger={<Button variant="ghost" size="sm" icon={Ellipsis} aria-label={`More for ${name}`} />}
            items={asMenu(actionsFor(selection, true))}
          />
        )}
      </div>
    </div>
  );
}
