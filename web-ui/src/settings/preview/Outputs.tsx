import { useState, type ReactNode } from "react";

import type { Schema } from "../../api";
import FlowFileViewer from "../../data/FlowFileViewer";
import { formatNumber, Message, Segmented } from "../../ui";
import styles from "./preview.module.css";
import { Side } from "./Side";
import { Stepper } from "./Stepper";

interface OutputsProps {
  outputs: Schema["RoutedFile"][];
  /** How many there are in all, which may be more than were given. */
  total: number;
  input?: Schema["FlowFileView"];
  isStale?: boolean;
  notice?: ReactNode;
  actions: ReactNode;
  viewerActions: (file: Schema["FlowFileView"]) => ReactNode;
}

/** FlowFiles by relationship, one at a time. */
export function Outputs({ outputs, total, input, isStale, notice, actions, viewerActions }: OutputsProps) {
  const [chosen, setChosen] = useState({ relationship: "", index: 0 });
  const groups = Map.groupBy(outputs, ({ relationship }) => relationship);
  // The input itself is the least of what comes out.
  const names = [...groups.keys()].sort((a, b) => Number(a === "original") - Number(b === "original"));
  const relationship = groups.has(chosen.relationship) ? chosen.relationship : (names[0] ?? "");
  const files = groups.get(relationship) ?? [];
  const index = Math.min(chosen.index, files.length - 1);
  const file = files[index]?.file;
  const cause = file?.attributes["error.message"];

  // Only the longest lists can have been cut short, and if there is just one, all that was left out is its own.
  const longest = Math.max(...[...groups.values()].map(({ length }) => length));
  const cut = total > outputs.length ? names.filter((name) => groups.get(name)?.length === longest) : [];
  function countOf(name: string) {
    if (!cut.includes(name)) return groups.get(name)?.length;
    return cut.length === 1 ? formatNumber(longest + total - outputs.length) : `${longest}+`;
  }

  const options = names.map((name) => ({
    value: name,
    label: (
      <>
        <span className={name === "failure" ? styles.failure : undefined}>{name}</span>
        <span className={styles.count}>{countOf(name)}</span>
      </>
    ),
  }));
  const about = (
    <>
      <Segmented
        label="Relationship"
        value={relationship}
        options={options}
        onChange={(relationship) => setChosen({ relationship, index: 0 })}
      />
      {cut.includes(relationship) && <span className="truncate">first {longest} shown</span>}
    </>
  );
  const stepper = (
    <Stepper
      what="output"
      index={index}
      count={files.length}
      onChange={(index) => setChosen({ relationship, index })}
    />
  );
  return (
    <Side
      title="Output"
      about={about}
      isStale={isStale}
      actions={
        <>
          {stepper}
          {actions}
        </>
      }
    >
      {notice}
      {cause && cause !== input?.attributes["error.message"] && (
        <p className={styles.cause}>
          <Message text={cause} />
        </p>
      )}
      <div className={styles.viewer}>
        {file && <FlowFileViewer file={file} compareWith={input} actions={viewerActions(file)} />}
      </div>
    </Side>
  );
}
