import { CircleAlert, TriangleAlert } from "lucide-react";
import { useState } from "react";

import { useSession, type Schema } from "../api";
import { getFlow, kindOf, navigate, reveal, useFlow, viewHref } from "../flow";
import { Button, plural, Popover } from "../ui";
import { ProblemList } from "./ProblemList";
import styles from "./TopBar.module.css";

function goToProblem({ component, name, line }: Schema["Problem"], canEdit: boolean) {
  if ((component === "processor" || component === "group") && kindOf(getFlow().tree, name)) return reveal(name);
  if (component === "service" || component === "parameter")
    return navigate(viewHref("settings", { [component]: name }));
  if (component === "test" && canEdit) return navigate(viewHref("tests", { test: name }));
  return navigate(viewHref("yaml", { line: line?.toString() }));
}

export function Problems() {
  const problems = useFlow((flow) => flow.problems);
  const { canEdit } = useSession();
  const [isOpen, setOpen] = useState(false);
  if (problems.length === 0) return null;
  const hasErrors = problems.some(({ severity }) => severity === "error");
  const trigger = (
    <Button
      variant="ghost"
      icon={hasErrors ? CircleAlert : TriangleAlert}
      className={hasErrors ? styles.errors : styles.warnings}
    >
      {plural(problems.length, hasErrors ? "problem" : "warning")}
    </Button>
  );
  return (
    <Popover
      flush
      label="Problems"
      align="end"
      className={styles.problems}
      open={isOpen}
      onOpenChange={setOpen}
      trigger={trigger}
    >
      <ProblemList
        problems={problems}
        onPick={(problem) => {
          setOpen(false);
          goToProblem(problem, canEdit);
        }}
      />
    </Popover>
  );
}
