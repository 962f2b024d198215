import { ChevronDown, ChevronRight, CircleCheck, CircleDashed, CircleX, FileCode, Trash2 } from "lucide-react";
import { useEffect, useRef, useState } from "react";

import type { Schema } from "../../api";
import { navigate, useParam, viewHref } from "../../flow";
import { Badge, Callout, IconButton, Message, plural } from "../../ui";
import { Report } from "../Report";
import type { Case } from "./cases";
import styles from "./tests.module.css";

interface CaseCardProps {
  testCase: Case;
  result?: Schema["CaseResult"];
  problems: Schema["Problem"][];
  onDelete: () => void;
}

const LONGEST_DETAIL = 400;

export function CaseCard({ testCase: { name, line, steps }, result, problems, onDelete }: CaseCardProps) {
  const isLinked = useParam("test") === name;
  const [isOpen, setOpen] = useState(isLinked);
  const item = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (isLinked) item.current?.scrollIntoView({ block: "center" });
  }, [isLinked]);
  const Chevron = isOpen ? ChevronDown : ChevronRight;
  const [Mark, colour] = !result
    ? [CircleDashed, "text-faint"]
    : result.passed
      ? [CircleCheck, "success"]
      : [CircleX, "danger"];
  return (
    <li ref={item} className={styles.case}>
      <div className={styles.heading}>
        <button type="button" aria-expanded={isOpen} className={styles.name} onClick={() => setOpen(!isOpen)}>
          <Chevron color="var(--text-faint)" />
          <Mark color={`var(--${colour})`} />
          <span className="truncate">{name || "No name"}</span>
        </button>
        {result && <Badge tone={result.passed ? "success" : "danger"}>{result.passed ? "Passed" : "Failed"}</Badge>}
        <span className={styles.count}>{plural(steps.length, "step")}</span>
        <IconButton
          icon={FileCode}
          label="Edit in YAML"
          onClick={() => navigate(viewHref("yaml", { line: line?.toString() }))}
        />
        <IconButton icon={Trash2} label="Delete the test" onClick={onDelete} />
      </div>
      <div className={styles.details}>
        {isOpen && (
          <ol aria-label="Steps" className={styles.steps}>
            {steps.map(({ verb, subject, detail }, index) => (
              <li key={index}>
                <span className={styles.count}>{index + 1}</span>
                <span className="muted">{verb}</span>
                <strong>{subject}</strong>
                <code className="muted">
                  {detail.length > LONGEST_DETAIL ? `${detail.slice(0, LONGEST_DETAIL)}…` : detail}
                </code>
              </li>
            ))}
          </ol>
        )}
        {problems.map(({ severity, message }, index) => (
          <Callout key={index} tone={severity === "error" ? "danger" : "warning"}>
            <Message text={message} />
          </Callout>
        ))}
        {result?.passed === false && <Report text={result.report} />}
      </div>
    </li>
  );
}
