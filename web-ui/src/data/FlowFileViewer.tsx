import { Maximize2 } from "lucide-react";
import { useState, type ReactNode } from "react";

import type { Schema } from "../api";
import { Dialog, IconButton } from "../ui";
import { Viewer, type Choices } from "./viewer/Viewer";
import styles from "./viewer/viewer.module.css";

export interface FlowFileViewerProps {
  file: Schema["FlowFileView"];
  /** What it was before, to mark what differs. */
  compareWith?: Schema["FlowFileView"];
  /** Without it, choosing a JSON field copies its path. */
  onPickPath?: (jsonPath: string) => void;
  onPickAttribute?: (name: string) => void;
  /** Small buttons for its toolbar. */
  actions?: ReactNode;
}

/** A FlowFile's content and attributes. It fills its parent, which gives it a height. */
export default function FlowFileViewer({ actions, ...props }: FlowFileViewerProps) {
  const [choices, setChoices] = useState<Choices>({ tab: "content", folds: new Map(), showsDiff: false });
  const [isEnlarged, setEnlarged] = useState(false);
  const shared = { ...props, choices, onChoose: (changes: Partial<Choices>) => setChoices({ ...choices, ...changes }) };
  const closing = (pick?: (text: string) => void) =>
    pick &&
    ((text: string) => {
      setEnlarged(false);
      pick(text);
    });
  return (
    <>
      <Viewer
        {...shared}
        actions={
          <>
            {actions}
            <IconButton size="sm" icon={Maximize2} label="Enlarge" onClick={() => setEnlarged(true)} />
          </>
        }
      />
      {isEnlarged && (
        <Dialog size="lg" title={props.file.attributes.filename || "FlowFile"} onClose={() => setEnlarged(false)}>
          <div className={styles.enlarged}>
            <Viewer
              {...shared}
              actions={actions}
              onPickPath={closing(props.onPickPath)}
              onPickAttribute={closing(props.onPickAttribute)}
            />
          </div>
        </Dialog>
      )}
    </>
  );
}
