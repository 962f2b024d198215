import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { CornerDownRight } from "lucide-react";

import { api, body, type Schema } from "../../api";
import { useFlow, useFlowName } from "../../flow";
import { Message, plural, useDebounced } from "../../ui";
import styles from "../form/form.module.css";

/** What the server makes of `text`. `isCurrent` is false while the answer is still for earlier typing. */
export function useEvaluation(language: Schema["Language"] | undefined, text: string, sample?: Schema["Input"]) {
  const flow = useFlowName();
  const parameters = useFlow((flow) => flow.parameters);
  const settled = useDebounced(text, 200);
  // Text that holds only parameters has a result without any FlowFile.
  const input = sample ?? (language === "expression" && !settled.includes("${") ? { content: "" } : undefined);
  const isWorthIt = (text: string) => (language === "expression" ? /[$#]\{/.test(text) : Boolean(language && text));
  const { data, isPlaceholderData } = useQuery({
    queryKey: ["evaluate", flow, language, settled, input, parameters],
    queryFn: ({ signal }) =>
      language &&
      body(
        api.POST("/api/flows/{flow}/evaluate", {
          params: { path: { flow } },
          body: { language, text: settled, input },
          signal,
        }),
      ),
    enabled: isWorthIt(settled),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return { evaluation: isWorthIt(text) ? data : undefined, isCurrent: settled === text && !isPlaceholderData };
}

/** `isExplained` says that the form already shows what is wrong. */
export function LiveResult({ evaluation, isExplained }: { evaluation: Schema["Evaluation"]; isExplained: boolean }) {
  const { result, matches, error, warnings } = evaluation;
  const isSyntax = typeof error?.offset === "number";
  const remarks = isExplained ? [] : error ? [isSyntax ? error.message : `On this sample: ${error.message}`] : warnings;
  const count = typeof matches === "number" && matches !== 1 && plural(matches, "match", "matches");
  return (
    <>
      {!error && (typeof result === "string" || count) && (
        <div className={styles.result}>
          <CornerDownRight size={12} />
          <output aria-label="Result on the sample">
            {count && <em>{matches ? `${count} ` : "Nothing in this sample matches"}</em>}
            {result || (!count && <em>Empty for this sample</em>)}
          </output>
        </div>
      )}
      {remarks.map((remark) => (
        <div key={remark} className={isSyntax ? styles.error : styles.warning}>
          <Message text={remark} />
        </div>
      ))}
    </>
  );
}
