import { useMutation } from "@tanstack/react-query";
import { CircleAlert, CircleSlash, CloudDownload, PencilLine, ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";

import { queryClient, type Schema } from "../../api";
import FlowFileViewer from "../../data/FlowFileViewer";
import SaveCaseButton from "../../data/SaveCaseButton";
import { useFlowName } from "../../flow";
import { CollapseDock } from "../../shell/panels";
import { Button, EmptyState, ErrorState, Loading, Message, messageOf, toastError } from "../../ui";
import { draftEdits } from "../draft/apply";
import { getDrafts, useIsSource, useSettings } from "../draft/store";
import { isAbsence } from "../form/context";
import { labelOf } from "../form/shapes";
import { Outputs } from "./Outputs";
import styles from "./preview.module.css";
import { RecentOutput } from "./RecentOutput";
import { Side } from "./Side";
import { requestPreview, usePreview, type Samples } from "./usePreview";

function Unfinished({ problem }: { problem: Schema["Problem"] }) {
  const { field, message, component, name } = problem;
  if (isAbsence(problem) && component === "processor") {
    return (
      <EmptyState icon={PencilLine} title={`Fill in ${labelOf(field.replaceAll(".", " "))} to see the output`}>
        It shows here as you type, before anything is applied.
      </EmptyState>
    );
  }
  const own = message.includes(`\`${field}\``) ? "" : field;
  const place = component === "processor" ? own : `${name} ${own}`.trim();
  return (
    <EmptyState icon={PencilLine} title="The settings are not ready yet">
      <Message text={place ? `\`${place}\`: ${message}` : messageOf(message)} />
    </EmptyState>
  );
}

/** The line above what a sink or a call would send. */
function NothingSent({ file }: { file: Schema["FlowFileView"] }) {
  return (
    <p className={styles.hint}>
      <ShieldCheck size={13} />
      <span className="truncate">
        <strong>Nothing was sent.</strong> This is what it would send{file.size === 0 && ", with no content"}.
      </span>
    </p>
  );
}

/** Where a send would go, which is in the attributes that the input does not have. */
function Address({ file, input }: { file: Schema["FlowFileView"]; input?: Schema["FlowFileView"] }) {
  const own = Object.entries(file.attributes).filter(
    ([name, value]) => name.includes(".") && !name.endsWith(".id") && input?.attributes[name] !== value,
  );
  return (
    own.length > 0 && (
      <dl className={styles.address}>
        {own.map(([name, value]) => (
          <div key={name}>
            <dt>{name.slice(name.lastIndexOf(".") + 1)}</dt>
            <dd className="truncate" title={value}>
              {value}
            </dd>
          </div>
        ))}
      </dl>
    )
  );
}

export function OutputSide({ name, samples, takesInput }: { name: string; samples: Samples; takesInput: boolean }) {
  const flow = useFlowName();
  const isSource = useIsSource(name);
  const { query, isStale } = usePreview(name, samples);
  const input = samples.sample?.file;

  // A reply stands for as long as the same would be sent, whether or not the settings are applied meanwhile.
  const asked = JSON.stringify([useSettings(name), samples.own, input?.uuid]);
  const fetching = useMutation({
    mutationFn: async () => {
      const edits = draftEdits(name, getDrafts().get(name));
      return { asked, reply: await requestPreview(flow, { processor: name, edits, input: samples.input, send: true }) };
    },
    onSuccess: () => queryClient.invalidateQueries({ queryKey: ["samples"], refetchType: "none" }),
    onError: toastError,
  });
  const fetched = fetching.data?.asked === asked ? fetching.data.reply : undefined;
  const preview = fetched ?? query.data;

  const fetchButton = (query.data?.can_send || fetched) && (
    <Button
      size="sm"
      variant={fetched ? "default" : "primary"}
      icon={CloudDownload}
      busy={fetching.isPending}
      onClick={() => fetching.mutate()}
    >
      {fetched ? "Fetch again" : "Fetch a sample"}
    </Button>
  );
  const actions = (
    <>
      {fetchButton}
      <CollapseDock />
    </>
  );
  const side = (children: ReactNode, about?: string) => (
    <Side title="Output" about={about} actions={actions} isStale={isStale && !fetched}>
      {children}
    </Side>
  );
  // A test begins with what goes in, or for a source with what it gave.
  const saveButton = (file: Schema["FlowFileView"]) =>
    (input || isSource) && <SaveCaseButton processor={name} file={input ?? file} />;

  if (query.error && !fetched)
    return side(
      <ErrorState
        title="There is no preview"
        error={query.error}
        retry={() => samples.query.refetch().then(() => query.refetch())}
      />,
    );
  if (!preview) return side(<Loading />);
  const error = preview.problems.find(({ severity }) => severity === "error");
  if (error) return side(<Unfinished problem={error} />);
  // One that polls, as for files, cannot be tried without taking its data.
  if (preview.trouble && !takesInput) return <RecentOutput name={name} />;
  if (preview.trouble) {
    return side(
      <EmptyState icon={CircleAlert} title="There is no result">
        <Message text={messageOf(preview.trouble)} />
      </EmptyState>,
    );
  }
  if (preview.sends && !fetched) {
    return side(
      <>
        <NothingSent file={preview.sends} />
        <Address file={preview.sends} input={input} />
        {preview.can_send && samples.lastGiven ? (
          <>
            <p className={styles.hint}>The last reply that it got while running:</p>
            <div className={styles.viewer}>
              <FlowFileViewer file={samples.lastGiven.file} actions={saveButton(samples.lastGiven.file)} />
            </div>
          </>
        ) : preview.can_send && preview.sends.size === 0 ? (
          <EmptyState title="Fetch a sample to see the reply">
            That makes this request once. The processors after this one can then be tried on the reply.
          </EmptyState>
        ) : (
          <div className={styles.viewer}>
            <FlowFileViewer file={preview.sends} actions={input && saveButton(input)} />
          </div>
        )}
      </>,
      "What it would send",
    );
  }
  if (!samples.input && !isSource && !fetched) {
    return side(<EmptyState title="No output yet">Once there is an input, what comes of it shows here.</EmptyState>);
  }
  if (preview.outputs.length === 0) {
    return side(
      <EmptyState icon={CircleSlash} title="Nothing comes out">
        With these settings, this input gives no FlowFile for now.
      </EmptyState>,
    );
  }
  return (
    <Outputs
      outputs={preview.outputs}
      total={preview.output_count}
      input={input}
      isStale={isStale && !fetched}
      actions={actions}
      viewerActions={saveButton}
    />
  );
}
