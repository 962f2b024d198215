import clsx from "clsx";
import { useState } from "react";

import { CopyButton, SearchInput } from "../../ui";
import type { AttributeRow } from "../content/changes";
import styles from "./Attributes.module.css";

const SIGNS = { added: "+", changed: "~", removed: "−" };
const LONGEST_SHOWN = 2000;
const MOST_ROWS = 300;

const shortened = (value: string) => (value.length > LONGEST_SHOWN ? `${value.slice(0, LONGEST_SHOWN)}…` : value);

export function Attributes({ rows, onPick }: { rows: AttributeRow[]; onPick?: (name: string) => void }) {
  const [search, setSearch] = useState("");
  const found = rows.filter(({ name, value }) => `${name}\n${value}`.toLowerCase().includes(search.toLowerCase()));
  return (
    <div className={styles.attributes}>
      <SearchInput
        className={styles.search}
        aria-label="Search the attributes"
        placeholder="Search attributes"
        value={search}
        onChange={(event) => setSearch(event.target.value)}
      />
      <table aria-label="Attributes">
        <tbody>
          {found.slice(0, MOST_ROWS).map(({ name, value, change, before }) => (
            <tr key={name} className={clsx(change && styles[change])}>
              <td className={styles.sign}>
                {change && (
                  <span role="img" aria-label={change} title={change}>
                    {SIGNS[change]}
                  </span>
                )}
              </td>
              <th scope="row">
                {onPick && change !== "removed" ? (
                  <button type="button" title="Use this attribute" onClick={() => onPick(name)}>
                    {name}
                  </button>
                ) : (
                  name
                )}
              </th>
              <td className={styles.value}>
                {before !== undefined && <del>{shortened(before)}</del>}
                {shortened(value) || <i>empty</i>}
              </td>
              <td className={styles.copy}>
                <CopyButton size="sm" text={value} label={`Copy ${name}`} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {found.length === 0 && <p>{search ? "No attribute matches." : "It has no attributes."}</p>}
      {found.length > MOST_ROWS && <p>Search to see the other {found.length - MOST_ROWS}.</p>}
    </div>
  );
}
