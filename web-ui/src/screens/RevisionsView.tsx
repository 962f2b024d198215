import { keepPreviousData, useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { History, Undo2 } from "lucide-react";
import { useState } from "react";

import { api, body, useSession, type Schema } from "../api";
import { revertRevision, setParams, undo, useFlow, useParam } from "../flow";
import {
  Ago,
  Badge,
  Button,
  CodeEditor,
  confirm,
  Diff,
  formatDateTime,
  Loaded,
  Message,
  Panel,
  PanelHeader,
  plural,
  Segmented,
  Split,
  toast,
  Tooltip,
} from "../ui";
import styles from "./RevisionsView.module.css";

const PAGE = 100;

/** With none, the newest is shown, and so the view follows new revisions. */
const choose = (number?: number) => setParams({ revision: number?.toString() });

function RevisionList({ chosen }: { chosen: number }) {
  const { name: flow, revision: newest } = useFlow();
  const revisions = useInfiniteQuery({
    queryKey: ["revisions", flow, newest],
    queryFn: ({ pageParam: before }) =>
      body(api.GET("/api/flows/{flow}/revisions", { params: { path: { flow }, query: { before, limit: PAGE } } })),
    initialPageParam: newest + 1,
    getNextPageParam: (page) => (page.length === PAGE && page.at(-1)?.number !== 1 ? page.at(-1)?.number : undefined),
    select: ({ pages }) => pages.flat(),
    placeholderData: keepPreviousData,
  });
  const item = ({ number, summary, author, at }: Schema["Revision"]) => (
    <li key={number}>
      <button
        className={styles.item}
        aria-current={number === chosen}
        onClick={() => choose(number === newest ? undefined : number)}
      >
        <span className={styles.number}>{number}</span>
        <span className="truncate" title={summary}>
          <Message text={summary} />
        </span>
        {number === newest && <Badge tone="success">Current</Badge>}
        <span className={`${styles.byline} truncate`}>
          {author} · <Ago at={at} />
        </span>
      </button>
    </li>
  );
  return (
    <Panel>
      <PanelHeader title="Revisions" />
      <div className={styles.list}>
        <Loaded query={revisions}>{(list) => <ul aria-label="Revisions">{list.map(item)}</ul>}</Loaded>
        {revisions.hasNextPage && (
          <Button variant="ghost" busy={revisions.isFetchingNextPage} onClick={() => revisions.fetchNextPage()}>
            Load older revisions
          </Button>
        )}
      </div>
    </Panel>
  );
}

function RevisionActions({ number }: { number: number }) {
  const later = useFlow((flow) => flow.revision) - number;

  async function revert(how: "undo" | "restore") {
    const outcome = await revertRevision(how, number);
    if (!outcome) return;
    if (!outcome.changed) return toast("The flow is like this already.");
    toast(`Revision ${number} is ${how === "undo" ? "undone" : "restored"}.`, { label: "Undo", run: undo });
    choose();
  }

  async function restore() {
    const message = `The running flow goes back to this text, without the ${plural(later, "later change")}. You can undo this.`;
    if (await confirm({ title: `Restore revision ${number}?`, message, action: "Restore" })) await revert("restore");
  }

  return (
    <>
      <Tooltip content="Takes back this change alone, and keeps later ones">
        <Button icon={Undo2} disabled={number === 1} onClick={() => revert("undo")}>
          Undo this change
        </Button>
      </Tooltip>
      <Tooltip content="Goes back to the flow as it was after this change">
        <Button icon={History} disabled={later === 0} onClick={restore}>
          Restore
        </Button>
      </Tooltip>
    </>
  );
}

const SHOWN = [
  { value: "diff", label: "Changes" },
  { value: "text", label: "Whole file" },
] as const;

function RevisionDetail({ number }: { number: number }) {
  const flow = useFlow((flow) => flow.name);
  const { canEdit } = useSession();
  const [shown, setShown] = useState<"diff" | "text">("diff");
  const query = useQuery({
    queryKey: ["revision", flow, number],
    queryFn: () => body(api.GET("/api/flows/{flow}/revisions/{number}", { params: { path: { flow, number } } })),
    placeholderData: keepPreviousData,
  });
  return (
    <Panel>
      <Loaded query={query}>
        {({ revision, diff, text }) => (
          <>
            <PanelHeader
              title={`Revision ${revision.number}`}
              actions={
                <div className={styles.actions}>
                  <Segmented label="Show" value={shown} onChange={setShown} options={SHOWN} />
                  {canEdit && <RevisionActions number={revision.number} />}
                </div>
              }
            >
              <span className="muted truncate">
                {revision.author} · {formatDateTime(revision.at)}
              </span>
            </PanelHeader>
            {shown === "diff" ? (
              <Diff key={revision.number} diff={diff} />
            ) : (
              <CodeEditor fill readOnly language="yaml" label={`Revision ${revision.number} as YAML`} value={text} />
            )}
          </>
        )}
      </Loaded>
    </Panel>
  );
}

export default function RevisionsView() {
  const newest = useFlow((flow) => flow.revision);
  const chosen = Number(useParam("revision")) || newest;
  return (
    <Split
      id="revisions"
      label="Resize the list"
      side="left"
      initial={380}
      min={240}
      pane={<RevisionList chosen={chosen} />}
    >
      <RevisionDetail number={chosen} />
    </Split>
  );
}
