import { Settings2 } from "lucide-react";

import { reveal, useFlow } from "../flow";
import { Button, Callout, Message } from "../ui";
import styles from "./lists.module.css";

/** Why a FlowFile failed, and the way to the settings that may put it right. */
export function FailureCause({ processor, message }: { processor: string; message: string }) {
  const exists = useFlow((flow) => Object.hasOwn(flow.processors, processor));
  const open = exists && (
    <Button size="sm" icon={Settings2} onClick={() => reveal(processor)}>
      Open processor
    </Button>
  );
  return (
    <Callout banner tone="danger" action={open}>
      <div role="group" aria-label="Cause" tabIndex={0} className={styles.cause}>
        <Message text={message || "No cause was given."} />
      </div>
    </Callout>
  );
}
