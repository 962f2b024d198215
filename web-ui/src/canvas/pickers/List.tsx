import { Command } from "cmdk";
import { Search } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";

import styles from "./pickers.module.css";

interface ListProps {
  label: string;
  placeholder: string;
  query: string;
  onQuery: (query: string) => void;
  /** Shown when there are no rows. */
  empty: string;
  footer?: ReactNode;
  children: ReactNode;
}

/** A search field over rows that its owner has ranked. */
export function List({ label, placeholder, query, onQuery, empty, footer, children }: ListProps) {
  return (
    <Command label={label} shouldFilter={false} vimBindings={false} loop className={styles.command}>
      <div className={styles.search}>
        <Search />
        <Command.Input autoFocus placeholder={placeholder} value={query} onValueChange={onQuery} />
      </div>
      <Command.List label={label} className={styles.rows}>
        {children}
      </Command.List>
      <Command.Empty className={styles.empty}>{empty}</Command.Empty>
      {footer && (
        <div className={styles.footer} onKeyDown={(event) => event.key !== "Escape" && event.stopPropagation()}>
          {footer}
        </div>
      )}
    </Command>
  );
}

interface RowProps extends Omit<ComponentProps<typeof Command.Item>, "title"> {
  icon: ReactNode;
  title: string;
  aside?: string;
  detail?: string;
}

export function ListRow({ icon, title, aside, detail, ...rest }: RowProps) {
  return (
    <Command.Item className={styles.row} {...rest}>
      {icon}
      <div>
        <div className={styles.heading}>
          <strong className="truncate">{title}</strong> {aside && <span>{aside}</span>}
        </div>
        {detail && <div className={styles.detail}>{detail}</div>}
      </div>
    </Command.Item>
  );
}

export const Tile = ({ children }: { children: ReactNode }) => <span className={styles.tile}>{children}</span>;
