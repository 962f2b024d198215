import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

import { Card, EmptyState, Section, Table } from "../ui";
import styles from "./settings.module.css";

interface ListingProps {
  title: string;
  description: string;
  /** The heading of the column between the name and the users. */
  column: string;
  icon: LucideIcon;
  /** What to say while there are none. */
  advice: string;
  add: ReactNode;
  rows: ReactNode[];
}

/** The flow's parameters, or its services. */
export function Listing({ title, description, column, icon, advice, add, rows }: ListingProps) {
  return (
    <Section title={title} description={description} actions={rows.length > 0 && add}>
      <Card>
        {rows.length === 0 ? (
          <EmptyState icon={icon} title={`No ${title.toLowerCase()}`} action={add}>
            {advice}
          </EmptyState>
        ) : (
          <Table label={title} className={styles.list}>
            <thead>
              <tr>
                <th>Name</th>
                <th>{column}</th>
                <th>Used by</th>
                <th>
                  <span className="visually-hidden">Actions</span>
                </th>
              </tr>
            </thead>
            <tbody>{rows}</tbody>
          </Table>
        )}
      </Card>
    </Section>
  );
}

/** A `ref` for the row that a link was about. */
export const scrollTo = (row: HTMLElement | null) => void row?.scrollIntoView({ block: "center" });
