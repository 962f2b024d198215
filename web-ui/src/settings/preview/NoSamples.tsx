import { Clock, Inbox, Pencil, StepForward, Unplug } from "lucide-react";

import { control, reveal, shortName, useFlow, useProcessorStatus, type Flow } from "../../flow";
import { Button, EmptyState, Message } from "../../ui";
import { applyDraft } from "../draft/apply";
import { useDrafted, useIsSource } from "../draft/store";
import { sendersTo } from "./usePreview";

/** All that leads to `name`, nearest first. */
function upstreamOf(flow: Flow, name: string) {
  const found = new Set(sendersTo(flow, name));
  for (const each of found) sendersTo(flow, each).forEach((sender) => found.add(sender));
  return [...found].filter((each) => each !== name);
}

/** Says why there is no input, and has the button that gets some. */
export function NoSamples({ name, write }: { name: string; write: () => void }) {
  const flow = useFlow();
  const isScheduled = useIsSource(name);
  const drafted = useDrafted();
  const upstream = upstreamOf(flow, name);
  const source = upstream.find((each) => flow.processors[each]?.is_source) ?? upstream.at(-1);
  const status = useProcessorStatus(source ?? "");
  const writeButton = (
    <Button icon={Pencil} onClick={write}>
      Write a sample
    </Button>
  );
  if (!source) {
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
  const unfinished = upstream.findLast((each) => drafted.includes(each) || flow.processors[each]?.state === "invalid");
  if (unfinished) {
    const hasDraft = drafted.includes(unfinished);
    const next = (
      <Button variant="primary" onClick={() => (hasDraft ? applyDraft(unfinished) : reveal(unfinished))}>
        {hasDraft ? "Apply them" : `Open ${shortName(unfinished)}`}
      </Button>
    );
    return (
      <EmptyState
        icon={Inbox}
        title="No data has reached this yet"
        action={
          <>
            {next}
            {writeButton}
          </>
        }
      >
        <Message text={`\`${unfinished}\` ${hasDraft ? "has changes that are not applied" : "is not ready yet"}.`} />
      </EmptyState>
    );
  }
  const advice = status?.trouble
    ? `\`${source}\` is retrying: ${status.trouble}`
    : `Run \`${source}\` once, or write a sample.`;
  return (
    <EmptyState
      icon={Inbox}
      title="No data has reached this yet"
      action={
        <>
          <Button
            variant="primary"
            icon={StepForward}
            busy={status?.running_once}
            onClick={() => control("once", [source])}
          >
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
