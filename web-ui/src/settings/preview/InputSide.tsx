import { Clock, Inbox, MousePointerClick, Pencil, RefreshCw, StepForward, Unplug } from "lucide-react";

import { useCatalog, type Schema } from "../../api";
import FlowFileViewer from "../../data/FlowFileViewer";
import SaveCaseButton from "../../data/SaveCaseButton";
import { FIRST_BYTES, useContent } from "../../data/viewer/useContent";
import { control, shortName, useFlow, useProcessorStatus, type Flow } from "../../flow";
import { Ago, Button, EmptyState, ErrorState, IconButton, Loading, Message } from "../../ui";
import { applyDrafts } from "../draft/apply";
import { choose, useChosen } from "./chosen";
import { pickAttribute, pickPath } from "./pick";
import styles from "./preview.module.css";
import { Side } from "./Side";
import { Stepper } from "./Stepper";
import { chooseTarget, useTargets } from "./targets";
import { sendersTo, type Samples } from "./usePreview";
import { WrittenSample } from "./WrittenSample";

function originOf({ origin, from }: Schema["Sample"]) {
  const sender = from ? ` from ${shortName(from)}` : "";
  return {
    queued: `Waiting${sender}`,
    history: `Came${sender}`,
    dead_letter: "A dead letter",
    preview: `Would come${sender}`,
    test: `From the test “${from}”`,
  }[origin];
}

/** All that leads to `name`, nearest first. */
function upstreamOf(flow: Flow, name: string) {
  const found = new Set(sendersTo(flow, name));
  for (const each of found) sendersTo(flow, each).forEach((sender) => found.add(sender));
  return [...found].filter((each) => each !== name);
}

function NoSamples({ name, write }: { name: string; write: () => void }) {
  const flow = useFlow();
  const upstream = upstreamOf(flow, name);
  const source = upstream.find((each) => flow.processors[each]?.is_source) ?? upstream.at(-1);
  const status = useProcessorStatus(source ?? "");
  const writeButton = (
    <Button icon={Pencil} onClick={write}>
      Write a sample
    </Button>
  );
  if (!source) {
    const isScheduled = flow.processors[name]?.is_source;
    return (
      <EmptyState
        icon={isScheduled ? Clock : Unplug}
        title={isScheduled ? "It starts from its schedule" : "Nothing leads here yet"}
        action={writeButton}
      >
        {isScheduled
          ? "Each time, it is given an empty FlowFile."
          : "Connect another processor to it, or give it a schedule to make it start the flow."}
      </EmptyState>
    );
  }
  const runOnce = async () => (await applyDrafts(upstream)) && control("once", [source]);
  const advice = status?.trouble
    ? `\`${source}\` is retrying: ${status.trouble}`
    : `Run \`${source}\` once, or write a sample.`;
  return (
    <EmptyState
      icon={Inbox}
      title="No data has reached this yet"
      action={
        <>
          <Button variant="primary" icon={StepForward} busy={status?.running_once} onClick={runOnce}>
            Run {shortName(source)} once
          </Button>
          {writeButton}
        </>
      }
    >
      <Message text={advice} />
    </EmptyState>
  );
}

function PickHint() {
  const label = useTargets((state) => chooseTarget(state)?.label);
  return (
    label && (
      <p className={styles.hint}>
        <MousePointerClick size={13} />
        <span className="truncate">
          Click a field or an attribute to use it in <strong>{label}</strong>
        </span>
      </p>
    )
  );
}

export function InputSide({
  name,
  samples: { query, samples, position, sample, own },
}: {
  name: string;
  samples: Samples;
}) {
  const types = useCatalog().processors;
  const { written } = useChosen(name);
  const content = useContent(sample?.file, FIRST_BYTES).data;
  const hasTargets = useTargets(({ targets }) => targets.length > 0);
  function write() {
    const copy = { content: content?.isCut ? "" : (content?.text ?? ""), attributes: sample?.file.attributes };
    choose(name, { isWriting: true, written: written ?? copy });
  }

  if (own) {
    const back = (
      <Button size="sm" variant="ghost" onClick={() => choose(name, { isWriting: false })}>
        Use real data
      </Button>
    );
    return (
      <Side title="Input" about="Your own sample" actions={back}>
        <WrittenSample value={own} onChange={(written) => choose(name, { written })} />
      </Side>
    );
  }
  if (!sample) {
    return (
      <Side title="Input">
        {query.error ? (
          <ErrorState error={query.error} retry={query.refetch} />
        ) : query.isPending ? (
          <Loading />
        ) : (
          <NoSamples name={name} write={write} />
        )}
      </Side>
    );
  }
  const about = (
    <span className="truncate">
      {originOf(sample)}
      {typeof sample.at === "number" && sample.origin !== "preview" && (
        <>
          , <Ago at={sample.at} />
        </>
      )}
    </span>
  );
  const actions = (
    <>
      <Stepper what="sample" index={position} count={samples.length} onChange={(index) => choose(name, { index })} />
      <IconButton
        size="sm"
        icon={RefreshCw}
        label="Get newer samples"
        busy={query.isFetching}
        onClick={() => query.refetch()}
      />
      <IconButton size="sm" icon={Pencil} label="Write your own sample" onClick={write} />
    </>
  );
  return (
    <Side title="Input" about={about} actions={actions}>
      {hasTargets && <PickHint />}
      <div className={styles.viewer}>
        <FlowFileViewer
          file={sample.file}
          onPickPath={(path) => pickPath(name, path, sample.file, types)}
          onPickAttribute={pickAttribute}
          actions={<SaveCaseButton processor={name} file={sample.file} />}
        />
      </div>
    </Side>
  );
}
