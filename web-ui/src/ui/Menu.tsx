import clsx from "clsx";
import { Check, type LucideIcon } from "lucide-react";
import { ContextMenu as RadixContext, DropdownMenu } from "radix-ui";
import type { ReactElement } from "react";

import styles from "./floating.module.css";
import { Kbd } from "./marks";

export interface MenuAction {
  label: string;
  onSelect: () => void;
  icon?: LucideIcon;
  shortcut?: string;
  danger?: boolean;
  disabled?: boolean;
  /** Makes it one of several choices. */
  checked?: boolean;
}

/** `false` and `undefined` are skipped, so that an item can be written `canEdit && {…}`. */
export type MenuItem = MenuAction | { heading: string } | "separator" | false | undefined;

function Items({ items, parts }: { items: MenuItem[]; parts: typeof DropdownMenu | typeof RadixContext }) {
  return items.map((item, index) => {
    if (!item) return null;
    if (item === "separator") return <parts.Separator key={index} className={styles.separator} />;
    if ("heading" in item) {
      return (
        <parts.Label key={index} className={styles.heading}>
          {item.heading}
        </parts.Label>
      );
    }
    return (
      <parts.Item
        key={index}
        className={clsx(styles.item, item.danger && styles.danger)}
        disabled={item.disabled}
        onSelect={() => item.onSelect()}
        {...(item.checked !== undefined && { role: "menuitemradio", "aria-checked": item.checked })}
      >
        {item.icon && <item.icon />}
        <span className="truncate">{item.label}</span>
        {item.shortcut && (
          <span aria-hidden>
            <Kbd keys={item.shortcut} />
          </span>
        )}
        {item.checked && <Check />}
      </parts.Item>
    );
  });
}

const content = { className: clsx(styles.floating, styles.menu), collisionPadding: 8 };

export function Menu(props: {
  trigger: ReactElement;
  items: MenuItem[];
  align?: "start" | "end";
  onOpen?: () => void;
}) {
  return (
    <DropdownMenu.Root modal={false} onOpenChange={(isOpen) => isOpen && props.onOpen?.()}>
      <DropdownMenu.Trigger asChild>{props.trigger}</DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content align={props.align ?? "end"} sideOffset={4} {...content}>
          <Items items={props.items} parts={DropdownMenu} />
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}

/** Opens on a right-click in its child. Whatever it offers must also be within reach some other way. */
export function ContextMenu({ items, children }: { items: MenuItem[]; children: ReactElement }) {
  return (
    <RadixContext.Root modal={false}>
      <RadixContext.Trigger asChild>{children}</RadixContext.Trigger>
      <RadixContext.Portal>
        <RadixContext.Content {...content}>
          <Items items={items} parts={RadixContext} />
        </RadixContext.Content>
      </RadixContext.Portal>
    </RadixContext.Root>
  );
}
