import { Crosshair, Trash2 } from "lucide-react";
import { Fragment, useState } from "react";
import { useStore } from "zustand";

import { Button, Callout, Field, Input, Message, messageOf, plural, Row } from "../ui";
import type { Fence } from "./fences";
import styles from "./fences.module.css";
import { hasReach } from "./shapes";
import type { Drawing } from "./store";

interface FenceDetailsProps {
  drawing: Drawing;
  fence: Fence;
  /** Why the server refused it. */
  error: string | undefined;
  onShow: () => void;
}

export function FenceDetails({ drawing, fence, error, onShow }: FenceDetailsProps) {
  const namesakes = useStore(drawing, ({ fences }) => fences.filter(({ name }) => name === fence.name).length - 1);
  const properties = Object.entries(fence.properties);
  return (
    <section aria-label="The chosen fence" className={styles.details}>
      {error && (
        <Callout tone="danger">
          <Message text={messageOf(error)} />
        </Callout>
      )}
      <Field
        label="Name"
        error={fence.name === "" && "A fence needs a name."}
        help={namesakes > 0 && `It is one fence with ${plural(namesakes, "other shape")} of this name.`}
      >
        <Input value={fence.name} onChange={(event) => drawing.rename(event.target.value)} />
      </Field>
      {hasReach(fence.parts) && <Reach fence={fence} onChange={drawing.resize} />}
      {properties.length > 0 && (
        <div role="group" aria-label="Properties, as they were read" tabIndex={0} className={styles.properties}>
          <dl>
            {properties.map(([name, value]) => (
              <Fragment key={name}>
                <dt>{name}</dt>
                <dd>{value}</dd>
              </Fragment>
            ))}
          </dl>
        </div>
      )}
      <Row>
        <Button icon={Crosshair} onClick={onShow}>
          Zoom to it
        </Button>
        <Button icon={Trash2} onClick={drawing.remove}>
          Delete
        </Button>
      </Row>
    </section>
  );
}

function Reach({ fence, onChange }: { fence: Fence; onChange: (metres: number) => void }) {
  // It stands until the field is left, so that `1.` can become `1.5`.
  const [typed, setTyped] = useState<string>();
  const isValid = (text: string) => Number(text) > 0 && Number.isFinite(Number(text));
  return (
    <Field
      label={fence.parts.lines.length > 0 ? "Width to each side, in metres" : "Radius, in metres"}
      error={typed !== undefined && !isValid(typed) && "Give a number above 0."}
    >
      <Input
        inputMode="decimal"
        value={typed ?? fence.metres ?? ""}
        onBlur={() => setTyped(undefined)}
        onChange={({ target: { value } }) => {
          setTyped(value);
          if (isValid(value)) onChange(Number(value));
        }}
      />
    </Field>
  );
}
