import clsx from "clsx";
import { Popover as Radix, Tooltip as RadixTooltip } from "radix-ui";
import type { ComponentProps, ReactElement, ReactNode } from "react";

import styles from "./floating.module.css";
import { Kbd } from "./marks";

interface PopoverProps extends ComponentProps<typeof Radix.Content> {
  /** Its accessible name. */
  label: string;
  /** The button that opens it. */
  trigger?: ReactElement;
  /** In place of a trigger, a point in the window to open at. */
  at?: { x: number; y: number };
  open?: boolean;
  onOpenChange?: (open: boolean) => void;
  /** No padding, as for a list. */
  flush?: boolean;
}

export function Popover({ label, trigger, at, open, onOpenChange, flush, className, ...rest }: PopoverProps) {
  const anchor = at && { current: { getBoundingClientRect: () => new DOMRect(at.x, at.y) } };
  return (
    <Radix.Root open={open} onOpenChange={onOpenChange}>
      {trigger && <Radix.Trigger asChild>{trigger}</Radix.Trigger>}
      {anchor && <Radix.Anchor virtualRef={anchor} />}
      <Radix.Portal>
        <Radix.Content
          aria-label={label}
          align="start"
          sideOffset={6}
          collisionPadding={8}
          className={clsx(styles.floating, !flush && styles.padded, className)}
          {...rest}
        />
      </Radix.Portal>
    </Radix.Root>
  );
}

interface TooltipProps {
  content: ReactNode;
  shortcut?: string;
  side?: "top" | "right" | "bottom" | "left";
  children: ReactElement;
}

export function Tooltip({ content, shortcut, side = "bottom", children }: TooltipProps) {
  return (
    <RadixTooltip.Root>
      {/* Focus that a closing menu or dialog hands back after a click should not bring up a tooltip. */}
      <RadixTooltip.Trigger
        asChild
        onFocus={(event) => event.target.matches(":focus-visible") || event.preventDefault()}
      >
        {children}
      </RadixTooltip.Trigger>
      <RadixTooltip.Portal>
        <RadixTooltip.Content
          side={side}
          sideOffset={6}
          collisionPadding={8}
          className={clsx(styles.floating, styles.tooltip)}
        >
          {content}
          {shortcut && <Kbd keys={shortcut} />}
        </RadixTooltip.Content>
      </RadixTooltip.Portal>
    </RadixTooltip.Root>
  );
}
