import { LocateFixed, Repeat } from "lucide-react";
import { useState, type ReactNode } from "react";

import type { Schema } from "../../api";
import { reveal, useFlow } from "../../flow";
import { Button, Panel, PanelHeader, Select } from "../../ui";
import { Relationship, Time } from "../cells";
import { FailureCause } from "../FailureCause";
import FlowFileViewer from "../FlowFileViewer";
import { ProcessorName } from "../ProcessorName";
import SaveCaseButton from "../SaveCaseButton";
import { causeOf, outputsOf } from "./describe";
import styles from "./history.module.css";
import { replay, targetsOf } from "./replay";

interface SideProps {
  title: string;
  /** One for each FlowFile on this side. */
  labels: string[];
  index: number;
  onIndex: (index: number) => void;
  note?: ReactNode;
  children: ReactNode;
}

function Side({ title, labels, index, onIndex, note, children }: SideProps) {
  const options = labels.map((label, index) => ({ value: String(index), label }));
  return (
    <section aria-label={title} className={styles.side}>
      <div className={styles.sideTitle}>
        <h3>{title}</h3>
        {labels.length > 1 ? (
          <Select
            aria-label={`Which ${title.toLowerCase()}`}
            value={String(index)}
            onChange={(it) => onIndex(Number(it))}
            options={options}
          />
        ) : (
          note
        )}
      </div>
      {children}
    </section>
  );
}

export function StepDetail({ event, close }: { event: Schema["HistoryEvent"]; close: ReactNode }) {
  const flow = useFlow();
  const { processor, inputs } = event;
  const outputs = outputsOf(event);
  const [picked, setPicked] = useState({ event, input: 0, output: 0 });
  // The viewers stay from step to step, and keep their tabs and folds.
  if (picked.event !== event) setPicked({ event, input: 0, output: 0 });
  const [input, output] = [inputs[picked.input], outputs[picked.output]];
  const cause = causeOf(event);

  const exists = Object.hasOwn(flow.processors, processor);
  const file = input ?? output?.file;
  const isBorn = !input && event.kind !== "moved";
  const targets = isBorn ? targetsOf(flow, processor, output?.relationship ?? "") : [processor];
  const actions = exists && (
    <>
      {file && targets.length > 0 && (
        <Button size="sm" variant="ghost" icon={Repeat} onClick={() => replay(file, targets)}>
          Replay from here
        </Button>
      )}
      {file && <SaveCaseButton processor={processor} file={file} />}
      <Button size="sm" variant="ghost" icon={LocateFixed} onClick={() => reveal(processor)}>
        Show on canvas
      </Button>
    </>
  );
  return (
    <Panel>
      <PanelHeader
        icon={<ProcessorName name={processor} />}
        actions={
          <>
            {actions}
            {close}
          </>
        }
      >
        <Time at={event.at} />
      </PanelHeader>
      {cause !== undefined && <FailureCause processor={processor} message={cause} />}
      <div className={styles.sides}>
        {input && (
          <Side
            title="Input"
            labels={inputs.map((_, index) => `Number ${index + 1}`)}
            index={picked.input}
            onIndex={(input) => setPicked({ ...picked, input })}
          >
            <FlowFileViewer file={input} />
          </Side>
        )}
        {output && (
          <Side
            title="Output"
            labels={outputs.map(({ relationship }, index) => `${index + 1}: ${relationship}`)}
            index={picked.output}
            onIndex={(output) => setPicked({ ...picked, output })}
            note={output.relationship && <Relationship name={output.relationship} />}
          >
            <FlowFileViewer file={output.file} compareWith={input} />
          </Side>
        )}
      </div>
    </Panel>
  );
}
