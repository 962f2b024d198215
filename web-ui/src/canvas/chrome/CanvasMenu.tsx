import { Slot } from "radix-ui";
import { useState, type MouseEvent, type ReactElement } from "react";

import { useSession } from "../../api";
import { getSelection, select, type Selected } from "../../flow";
import { ContextMenu, type MenuItem } from "../../ui";
import { actionsAt, actionsFor, asMenu } from "../state/actions";
import { toCanvas } from "../state/camera";
import { isSelected } from "../state/selecting";

interface CanvasMenuProps {
  itemAt: (target: EventTarget) => Selected | undefined;
  children: ReactElement;
}

export function CanvasMenu({ itemAt, children }: CanvasMenuProps) {
  const { canEdit } = useSession();
  const [items, setItems] = useState<MenuItem[]>([]);

  function prepare(event: MouseEvent) {
    const item = itemAt(event.target);
    if (item && !isSelected(item)) select(item);
    const own = item && isSelected(item) ? actionsFor(getSelection(), canEdit) : [];
    setItems(asMenu(own.length > 0 ? own : actionsAt(toCanvas(event), canEdit)));
  }

  return (
    <ContextMenu items={items}>
      <Slot.Root onContextMenu={prepare}>{children}</Slot.Root>
    </ContextMenu>
  );
}
