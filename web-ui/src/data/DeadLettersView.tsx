import { useQuery } from "@tanstack/react-query";
import { PartyPopper, RotateCcw, Route, Trash2 } from "lucide-react";
import { useState } from "react";

import { api, body, type Schema } from "../api";
import { navigate, useDeadLetterCount, useFlowName, useParam, useStatus, viewHref } from "../flow";
import {
  Button,
  Callout,
  EmptyState,
  ErrorState,
  formatNumber,
  Loading,
  Message,
  Panel,
  PanelHeader,
  plural,
  Split,
} from "../ui";
import { FailureCause } from "./FailureCause";
import { ERROR_MESSAGE } from "./history/describe";
import { showTrail } from "./history/showTrail";
import styles from "./lists.module.css";
import { QUEUED, remove, retry, type Batch } from "./queue/actions";
import { causeKey, CauseList, inboxKey } from "./queue/CauseList";
import { QueueBrowser } from "./queue/QueueBrowser";
import { WaitingFiles } from "./queue/WaitingFiles";
import SaveCaseButton from "./SaveCaseButton";

const REFRESH_AFTER = 2000;
/** Grouping reads every dead letter, so a long pile is grouped less often. */
const MILLISECONDS_EACH = 0.05;

function useDeadLetters() {
  const flow = useFlowName();
  const count = useDeadLetterCount();
  return useQuery({
    queryKey: [QUEUED, flow, "causes"],
    queryFn: ({ signal }) => body(api.GET("/api/flows/{flow}/dead-letters", { params: { path: { flow } }, signal })),
    refetchInterval: ({ state: { data } }) =>
      data?.total !== count && REFRESH_AFTER + (data?.examined ?? 0) * MILLISECONDS_EACH,
    gcTime: 0,
  });
}

function CauseFiles({ cause: { queue, pattern, processor, count, last_at, example } }: { cause: Schema["Cause"] }) {
  return (
    <QueueBrowser
      queue={queue}
      cause={pattern}
      stamp={`${count} ${last_at}`}
      count={count}
      summary={<strong className="numeric">{plural(count, "FlowFile")}</strong>}
      splitId="dead-letters-list"
      renderAbove={(file) => (
        <FailureCause processor={processor} message={file?.attributes[ERROR_MESSAGE] ?? example} />
      )}
      renderActions={(file) => (
        <>
          <Button size="sm" variant="ghost" icon={Route} onClick={() => showTrail(file)}>
            Show trail
          </Button>
          <SaveCaseButton processor={processor} file={file} />
        </>
      )}
    />
  );
}

export default function DeadLettersView() {
  const { data, error, refetch } = useDeadLetters();
  const processor = useParam("processor");
  const queues = useStatus((status) => status.queues).filter(({ count }) => count > 0);
  const [chosen, setChosen] = useState<string>();
  if (!data) return error ? <ErrorState error={error} retry={refetch} /> : <Loading />;

  const inboxes = queues.filter(({ kind }) => kind === "inbox");
  const { causes, total, examined } = data;
  const keys = [...causes.map(causeKey), ...inboxes.map(inboxKey)];
  const first = causes.find((cause) => cause.processor === processor);
  const key = keys.find((key) => key === chosen) ?? (first ? causeKey(first) : keys[0]);
  // What is shown stays, though another cause may come to be the largest.
  if (key !== chosen) setChosen(key);
  if (!key) {
    const history = <Button onClick={() => navigate(viewHref("history"))}>See the history</Button>;
    return (
      <EmptyState icon={PartyPopper} title="No dead letters" action={history}>
        All is well. If a FlowFile fails and has nowhere to go, it waits here with its cause until you retry or discard
        it.
      </EmptyState>
    );
  }

  const cause = causes.find((cause) => causeKey(cause) === key);
  const inbox = inboxes.find((inbox) => inboxKey(inbox) === key);
  const everything: Batch = {
    queues: [...new Set(causes.map(({ queue }) => queue))],
    files: { select: "all" },
    count: total,
  };
  const list = (
    <Panel>
      <PanelHeader title={total > 0 ? plural(total, "dead letter") : "No dead letters"} />
      {examined < total && (
        <Callout banner>Only {formatNumber(examined)} were read, so these counts may be low.</Callout>
      )}
      <CauseList {...{ causes, inboxes }} chosen={key} onChoose={setChosen} />
      {total > 0 && (
        <div className={styles.buttons}>
          <Button size="sm" icon={RotateCcw} onClick={() => retry(everything)}>
            Retry everything
          </Button>
          <Button size="sm" icon={Trash2} onClick={() => remove(everything, "Discard")}>
            Discard everything
          </Button>
        </div>
      )}
    </Panel>
  );
  return (
    <Split id="dead-letters" label="Resize the list of causes" side="left" initial={340} min={300} pane={list}>
      {cause && <CauseFiles key={key} cause={cause} />}
      {inbox && (
        <Panel key={key}>
          <Callout banner>
            <Message text={`These were moved, retried or replayed into \`${inbox.to}\`. It takes them when it runs.`} />
          </Callout>
          <WaitingFiles queue={inbox} />
        </Panel>
      )}
    </Split>
  );
}
