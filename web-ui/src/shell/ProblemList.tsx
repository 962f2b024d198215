import { CircleAlert, TriangleAlert } from "lucide-react";

import type { Schema } from "../api";
import { Message, messageOf } from "../ui";
import styles from "./ProblemList.module.css";

type Problem = Schema["Problem"];

const MOST_SHOWN = 200;

export function ProblemList({ problems, onPick }: { problems: Problem[]; onPick: (problem: Problem) => void }) {
  const errorsFirst = problems.toSorted((a, b) => a.severity.localeCompare(b.severity));
  return (
    <ul aria-label="Problems" className={styles.list}>
      {errorsFirst.slice(0, MOST_SHOWN).map((problem, index) => (
        <li key={index}>
          <button className={styles.problem} onClick={() => onPick(problem)}>
            {problem.severity === "error" ? (
              <CircleAlert color="var(--danger)" role="img" aria-label="Error" />
            ) : (
              <TriangleAlert color="var(--warning)" role="img" aria-label="Warning" />
            )}
            <span className={styles.words}>
              {(problem.name || problem.field) && (
                <span className={styles.place}>{[problem.name, problem.field].filter(Boolean).join(" › ")}</span>
              )}{" "}
              <span className="muted">
                <Message text={messageOf(problem.message)} />
              </span>
            </span>
            {problem.line && <span className={styles.line}>Line {problem.line}</span>}
          </button>
        </li>
      ))}
      {problems.length > MOST_SHOWN && <li className={styles.problem}>and {problems.length - MOST_SHOWN} more</li>}
    </ul>
  );
}
