import clsx from "clsx";
import type { LucideIcon } from "lucide-react";
import { RadioGroup, Tabs as Radix } from "radix-ui";
import type { ReactNode } from "react";

import styles from "./Tabs.module.css";

interface Choices<T extends string> {
  /** The accessible name of the whole. */
  label: string;
  value: T;
  onChange: (value: T) => void;
  className?: string;
}

interface Choice<T extends string> {
  value: T;
  label: ReactNode;
  icon?: LucideIcon;
  disabled?: boolean;
}

interface TabsProps<T extends string> extends Choices<T> {
  tabs: readonly Choice<T>[];
  /** At the right of the row of tabs. */
  actions?: ReactNode;
  /** The chosen tab's content. It fills the space that is left, and scrolls. */
  children: ReactNode;
}

export function Tabs<T extends string>({ label, value, onChange, tabs, actions, className, children }: TabsProps<T>) {
  return (
    <Radix.Root className={clsx(styles.tabs, className)} value={value} onValueChange={(next) => onChange(next as T)}>
      <div className={styles.row}>
        <Radix.List className={styles.list} aria-label={label}>
          {tabs.map(({ label, icon: Icon, ...tab }) => (
            <Radix.Trigger key={tab.value} className={styles.tab} {...tab}>
              {Icon && <Icon />}
              {label}
            </Radix.Trigger>
          ))}
        </Radix.List>
        {actions}
      </div>
      <Radix.Content className={styles.content} value={value}>
        {children}
      </Radix.Content>
    </Radix.Root>
  );
}

export function Segmented<T extends string>(props: Choices<T> & { options: readonly Choice<T>[] }) {
  return (
    <RadioGroup.Root
      className={clsx(styles.segmented, props.className)}
      aria-label={props.label}
      value={props.value}
      onValueChange={(next) => props.onChange(next as T)}
    >
      {props.options.map(({ label, icon: Icon, ...option }) => (
        <RadioGroup.Item key={option.value} className={styles.segment} {...option}>
          {Icon && <Icon size={13} />}
          {label}
        </RadioGroup.Item>
      ))}
    </RadioGroup.Root>
  );
}
