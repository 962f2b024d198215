import type { EditorView } from "@codemirror/view";
import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { Download, FileCode } from "lucide-react";
import { useEffect, useState } from "react";

import { isApiError, useSession } from "../../api";
import { replaceText, useFlow, useParam, type Flow } from "../../flow";
import { ProblemList } from "../../shell/ProblemList";
import {
  Badge,
  Button,
  Callout,
  CodeEditor,
  confirm,
  CopyButton,
  downloadText,
  fileName,
  IconButton,
  Message,
  messageOf,
  Panel,
  PanelHeader,
  toast,
  Tooltip,
  useDebounced,
  useShortcut,
} from "../../ui";
import { markApplied, setDraft, typeInto, useDraft, useDrafts, type Draft } from "./drafts";
import { goTo, markProblems } from "./marks";
import { problemsIn } from "./rehearse";
import { ReviewDialog } from "./ReviewDialog";
import styles from "./YamlView.module.css";

const CHECK_DELAY = 500;

window.addEventListener("beforeunload", (event) => {
  if (useDrafts.getState().size > 0) event.preventDefault();
});

/** While typing outruns the server, the last problems stay, and `isCurrent` is false. */
function useProblems(flow: Flow, draft: Draft | undefined) {
  const text = useDebounced(draft?.text, CHECK_DELAY);
  const { data } = useQuery({
    queryKey: ["yaml-problems", flow.name, text],
    queryFn: async () => ({ text, problems: await problemsIn(flow.name, text ?? "") }),
    enabled: text !== undefined,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  if (draft && data && text !== undefined) return { problems: data.problems, isCurrent: data.text === draft.text };
  return { problems: flow.problems, isCurrent: !draft };
}

export default function YamlView() {
  const flow = useFlow();
  const { canEdit } = useSession();
  const draft = useDraft(flow.name);
  const text = draft?.text ?? flow.text;
  const { problems, isCurrent } = useProblems(flow, draft);
  const [editor, setEditor] = useState<EditorView>();
  const [isReviewing, setReviewing] = useState(false);
  const line = Number(useParam("line"));

  useEffect(() => {
    if (editor && isCurrent) markProblems(editor, problems);
  }, [editor, isCurrent, problems]);

  useEffect(() => {
    if (editor && Number.isInteger(line)) goTo(editor, line);
  }, [editor, line]);

  const applying = useMutation({
    async mutationFn(base: number) {
      setReviewing(false);
      const outcome = await replaceText(text, { base });
      if (!outcome) return;
      markApplied(text, outcome.flow);
      toast(outcome.changed ? `Applied as revision ${outcome.flow.revision}.` : "The flow is like this already.");
    },
  });
  const apply = () => draft && !applying.isPending && applying.mutate(draft.base);
  useShortcut({ keys: "mod+s", label: "Apply the text", group: "YAML", inFields: true }, apply);

  const refusal = draft && applying.error;
  const isConflict = isApiError(refusal, "conflict");

  function onChange(typed: string) {
    typeInto(flow, typed);
    if (applying.isError && !isConflict) applying.reset();
  }

  async function discard() {
    const message = "The text goes back to the flow as it now runs.";
    if (
      !(await confirm({
        title: "Discard your changes?",
        message,
        action: "Discard",
        cancel: "Keep editing",
        danger: true,
      }))
    )
      return;
    setDraft(flow.name, undefined);
    applying.reset();
  }

  return (
    <Panel>
      <PanelHeader
        icon={<FileCode className="muted" />}
        title={flow.file ? fileName(flow.file) : `${flow.name}.yaml`}
        actions={
          <>
            <CopyButton label="Copy the text" text={text} />
            <IconButton icon={Download} label="Download" onClick={() => downloadText(text, `${flow.name}.yaml`)} />
            {canEdit && (
              <div className={styles.buttons}>
                <Button variant="ghost" disabled={!draft} onClick={discard}>
                  Discard
                </Button>
                <Button disabled={!draft} onClick={() => setReviewing(true)}>
                  Review
                </Button>
                <Tooltip content="Apply to the running flow" shortcut="mod+s">
                  <Button variant="primary" disabled={!draft} busy={applying.isPending} onClick={apply}>
                    Apply
                  </Button>
                </Tooltip>
              </div>
            )}
          </>
        }
      >
        <Badge tone={draft && "warning"}>{draft ? "Not applied" : `Revision ${flow.revision}`}</Badge>
        {flow.file && <span className="muted truncate">Changes are saved to {flow.file}</span>}
      </PanelHeader>
      {refusal ? (
        <Callout
          banner
          tone="danger"
          title="Not applied."
          action={
            isConflict && (
              <Button size="sm" onClick={() => setReviewing(true)}>
                Compare
              </Button>
            )
          }
        >
          <Message text={messageOf(refusal)} />
          {isConflict && ". Your text is still here."}
        </Callout>
      ) : (
        draft &&
        draft.base !== flow.revision &&
        !applying.isPending && (
          <Callout banner tone="accent">
            The flow has changed since you began typing. Applying keeps those changes, unless they touch the same parts
            as yours.
          </Callout>
        )
      )}
      <CodeEditor
        fill
        language="yaml"
        label="The flow as YAML"
        value={text}
        readOnly={!canEdit}
        onChange={onChange}
        onReady={setEditor}
      />
      {problems.length > 0 && (
        <div className={styles.problems}>
          <ProblemList problems={problems} onPick={({ line, column }) => editor && goTo(editor, line ?? 1, column)} />
        </div>
      )}
      {isReviewing && draft && (
        <ReviewDialog
          draft={draft}
          overwrites={isConflict}
          onApply={applying.mutate}
          onClose={() => setReviewing(false)}
        />
      )}
    </Panel>
  );
}
