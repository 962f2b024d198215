import { useState } from "react";

import { useProcessorType } from "../../api";
import { asText, processorNode, useFlow, useOpenGroup } from "../../flow";
import { Button, Checkbox, InlineMarkdown, Row } from "../../ui";
import { endLabel, type Origin } from "../model/graph";
import { mainFirst } from "../model/relationships";
import { connect } from "../state/commands";
import { closePicker } from "../state/interaction";
import styles from "./pickers.module.css";

interface ChoicesProps {
  processor: string;
  chosen: string[];
  onChange: (relationship: string, isChosen: boolean) => void;
  isLocked?: (relationship: string) => boolean;
}

/** A processor's relationships as checkboxes, each with what it carries. */
export function RelationshipChoices({ processor, chosen, onChange, isLocked }: ChoicesProps) {
  const flow = useFlow();
  const type = useProcessorType(asText(processorNode(flow.tree, processor).type));
  const all = mainFirst([...(flow.processors[processor]?.relationships ?? []), ...chosen]);
  return (
    <div role="group" aria-label="Relationships" className={styles.choices}>
      {all.map((relationship) => (
        <div key={relationship}>
          <Checkbox
            label={relationship}
            checked={chosen.includes(relationship)}
            disabled={isLocked?.(relationship)}
            onChange={(isChosen) => onChange(relationship, isChosen)}
          />
          <p>
            <InlineMarkdown text={type?.relationships.find(({ name }) => name === relationship)?.description ?? ""} />
          </p>
        </div>
      ))}
    </div>
  );
}

export function RelationshipPicker({ origin, to }: { origin: Origin; to: string }) {
  const group = useOpenGroup();
  const [chosen, setChosen] = useState(origin.relationships);
  return (
    <form
      className={styles.form}
      onSubmit={(event) => {
        event.preventDefault();
        closePicker();
        void connect({ ...origin, relationships: chosen }, to);
      }}
    >
      <strong className="truncate">What goes to {endLabel(to, group)}?</strong>
      <RelationshipChoices
        processor={origin.from}
        chosen={chosen}
        onChange={(it, isChosen) => setChosen(isChosen ? [...chosen, it] : chosen.filter((other) => other !== it))}
      />
      <Row className={styles.buttons}>
        <Button onClick={closePicker}>Cancel</Button>
        <Button type="submit" variant="primary" autoFocus disabled={chosen.length === 0}>
          Connect
        </Button>
      </Row>
    </form>
  );
}
