import { Fragment } from "react";

import { kindOf, reveal, useFlow } from "../flow";
import { confirm, Message, plural } from "../ui";
import styles from "./settings.module.css";

export function UsedBy({ names }: { names: string[] }) {
  const tree = useFlow((flow) => flow.tree);
  if (names.length === 0) return <span className="muted">Nothing</span>;
  return names.map((name, index) => (
    <Fragment key={index}>
      {index > 0 && ", "}
      {kindOf(tree, name) ? (
        <button type="button" className={styles.link} onClick={() => reveal(name)}>
          {name}
        </button>
      ) : (
        name
      )}
    </Fragment>
  ));
}

/** Asks only if something would break. Otherwise undo is enough. */
export async function confirmDeletion(name: string, users: string[]) {
  if (users.length === 0) return true;
  const list = users.map((user) => `\`${user}\``).join(", ");
  const message = <Message text={`It is used in ${plural(users.length, "place")}, which may stop working: ${list}.`} />;
  return confirm({ title: `Delete ${name}?`, message, action: "Delete", danger: true });
}
