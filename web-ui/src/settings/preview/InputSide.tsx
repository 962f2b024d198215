import { MousePointerClick, Pencil, RefreshCw } from "lucide-react";

import { useCatalog, type Schema } from "../../api";
import FlowFileViewer from "../../data/FlowFileViewer";
import SaveCaseButton from "../../data/SaveCaseButton";
import { FIRST_BYTES, useContent } from "../../data/viewer/useContent";
import { shortName } from "../../flow";
import { Ago, Button, ErrorState, IconButton, Loading } from "../../ui";
import { choose, useChosen } from "./chosen";
import { NoSamples } from "./NoSamples";
import { pickAttribute, pickPath } from "./pick";
import styles from "./preview.module.css";
import { Side } from "./Side";
import { Stepper } from "./Stepper";
import { chooseTarget, useTargets } from "./targets";
import type { Samples } from "./usePreview";
import { WrittenSample } from "./WrittenSample";

function originOf({ origin, from }: Schema["Sample"]) {
  const sender = from ? ` from ${shortName(from)}` : "";
  return {
    queued: `Waiting${sender}`,
    history: sender ? `Came${sender}` : "From its history",
    dead_letter: "A dead letter",
    preview: `Would come${sender}`,
    test: `From the test “${from}”`,
  }[origin];
}

function PickHint() {
  const target = useTargets((state) => chooseTarget(state));
  return (
    target && (
      <p className={styles.hint}>
        <MousePointerClick size={13} />
        <span className="truncate">
          Click a field{target.kind !== "json-path" && " or an attribute"} to use it in <strong>{target.label}</strong>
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
      <PickHint />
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
