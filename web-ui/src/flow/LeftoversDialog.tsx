import { useState } from "react";

import type { Schema } from "../api";
import { ask, Button, Card, Dialog, formatBytes, formatNumber, plural, Radio, Select, Table } from "../ui";
import styles from "./LeftoversDialog.module.css";
import { useFlow } from "./store";

type Leftovers = Schema["Leftovers"];
type Queue = Schema["QueueView"];

const CHOICES: [to: Leftovers["to"], label: string, detail: string][] = [
  ["onward", "Send it on", "To the processor it waited for, or else to the dead letters."],
  ["dead_letters", "Keep it in the dead letters", "Look at it, retry it or discard it later."],
  ["processor", "Send it to another processor", "Choose which one takes it."],
  ["discard", "Discard it", "Undo will not bring it back."],
];

function describeQueue({ kind, from, to }: Queue) {
  const names = { connection: `${from} → ${to}`, dead_letters: `Dead letters of ${to}`, inbox: `Waiting for ${to}` };
  return kind === "held" ? `Held by ${to}` : names[kind];
}

function LeftoversDialog({ queues, answer }: { queues: Queue[]; answer: (leftovers?: Leftovers) => void }) {
  const processors = useFlow((flow) => flow.processors);
  const takers = Object.keys(processors).filter((name) => !processors[name]?.is_source);
  const [to, setTo] = useState<Leftovers["to"]>("onward");
  const [name, setName] = useState("");
  const total = queues.reduce((sum, queue) => sum + queue.count, 0);
  return (
    <Dialog
      title="Where should the data go?"
      description={`This change removes a place that holds ${plural(total, "FlowFile")}.`}
      onClose={() => answer()}
      onSubmit={() => answer(to === "processor" ? { to, name } : { to })}
      footer={
        <>
          <Button onClick={() => answer()}>Cancel</Button>
          <Button type="submit" variant={to === "discard" ? "danger" : "primary"}>
            {to === "discard" ? "Discard and continue" : "Continue"}
          </Button>
        </>
      }
    >
      <Card className={styles.queues}>
        <Table label="Queues that hold data">
          <tbody>
            {queues.map((queue) => (
              <tr key={`${queue.kind} ${queue.id} ${queue.to}`}>
                <td className="truncate">{describeQueue(queue)}</td>
                <td className="numeric">{formatNumber(queue.count)}</td>
                <td className="numeric muted">{formatBytes(queue.bytes)}</td>
              </tr>
            ))}
          </tbody>
        </Table>
      </Card>
      {CHOICES.map(([value, label, detail]) => (
        <Radio
          key={value}
          name="leftovers"
          checked={to === value}
          onChange={() => setTo(value)}
          label={
            <>
              {label}
              <span className={styles.detail}>{detail}</span>
            </>
          }
        />
      ))}
      {to === "processor" && (
        <Select
          aria-label="Processor to take it"
          required
          value={name}
          onChange={setName}
          options={[{ value: "", label: "Choose a processor…" }, ...takers]}
        />
      )}
    </Dialog>
  );
}

export const askLeftovers = (queues: Queue[]) =>
  ask<Leftovers>((answer) => <LeftoversDialog queues={queues} answer={answer} />);
