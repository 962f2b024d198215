import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { api, body } from "../../api";
import { nodeAt, useFlow, type Tree, type TreeMap } from "../../flow";
import { Button, Callout, Dialog, Row, Table } from "../../ui";
import { dropDraft, keepDraft } from "../draft/apply";
import { changesBetween } from "../draft/changes";
import { changesOf, isOvertaken, settingsOf, type Draft } from "../draft/draft";
import { useDraft } from "../draft/store";
import { treeToJson } from "../form/json";
import styles from "../settings.module.css";

function Difference({ draft, live, who }: { draft: Draft; live: TreeMap; who: string }) {
  const changes = [...changesBetween(draft.original, live), ...changesOf(draft)];
  const paths = new Map(changes.map(({ path }) => [path.join("."), path]));
  const cell = (value: Tree | undefined) =>
    value === undefined ? <span className="muted">Not set</span> : <code>{treeToJson(value)}</code>;
  const changed = (settings: TreeMap, path: string[]) =>
    treeToJson(nodeAt(settings, path)) === treeToJson(nodeAt(draft.original, path)) ? (
      <span className="muted">Unchanged</span>
    ) : (
      cell(nodeAt(settings, path))
    );
  return (
    <Table label="The difference" className={styles.difference}>
      <thead>
        <tr>
          <th>Setting</th>
          <th>Before</th>
          <th>Theirs ({who})</th>
          <th>Yours</th>
        </tr>
      </thead>
      <tbody>
        {[...paths].map(([key, path]) => (
          <tr key={key}>
            <th scope="row">{key}</th>
            <td>{cell(nodeAt(draft.original, path))}</td>
            <td>{changed(live, path)}</td>
            <td>{changed(draft.settings, path)}</td>
          </tr>
        ))}
      </tbody>
    </Table>
  );
}

/** Who has made revisions since `base`, as it was when the conflict arose. */
function useAuthors(name: string, base: number) {
  const flow = useFlow((flow) => flow.name);
  return useQuery({
    queryKey: ["authors", flow, name, base],
    queryFn: async () => {
      const revisions = await body(api.GET("/api/flows/{flow}/revisions", { params: { path: { flow } } }));
      // A draft follows every revision that leaves its settings alone, so it is one of the next that changed them.
      const since = revisions.filter(({ number }) => number > base);
      return [...new Set(since.map(({ author }) => author))].join(" or ");
    },
  });
}

function Notice({ name, draft, live }: { name: string; draft: Draft; live: TreeMap }) {
  const [isShown, setShown] = useState(false);
  const authors = useAuthors(name, draft.base);
  if (authors.isPending) return null;
  const who = authors.data || "Someone";
  const choices = (size: "sm" | "md") => (
    <>
      <Button size={size} onClick={() => dropDraft(name)}>
        Take theirs
      </Button>
      <Button size={size} variant="primary" onClick={() => keepDraft(name)}>
        Keep mine
      </Button>
    </>
  );
  return (
    <Callout banner tone="warning" title={`${who} changed this processor while you were typing.`}>
      Your typing is still here.
      <Row className={styles.choices}>
        <Button size="sm" onClick={() => setShown(true)}>
          See the difference
        </Button>
        {choices("sm")}
      </Row>
      {isShown && (
        <Dialog
          size="md"
          title={`Two changes to ${name}`}
          description="Keeping yours also keeps their changes to the settings that you did not touch."
          onClose={() => setShown(false)}
          footer={choices("md")}
        >
          <Difference draft={draft} live={live} who={who} />
        </Dialog>
      )}
    </Callout>
  );
}

/** Says so when someone else has changed the settings under a draft. */
export function Conflict({ name }: { name: string }) {
  const draft = useDraft(name);
  const tree = useFlow((flow) => flow.tree);
  const live = settingsOf(tree, name);
  return draft && isOvertaken(draft, live) && <Notice name={name} draft={draft} live={live} />;
}
