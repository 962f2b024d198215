import type { NodeProps } from "@xyflow/react";
import clsx from "clsx";
import { memo } from "react";

import type { BoxNode } from "../elements";
import type { NoteShape } from "../model/graph";
import { setNote } from "../state/commands";
import { apart } from "./apart";
import styles from "./boxes.module.css";
import { Frame } from "./Frame";
import { inPlace, useIsEditing } from "./Name";

export const NoteBox = memo(function NoteBox({ data: { box } }: NodeProps<BoxNode<NoteShape>>) {
  const isEditing = useIsEditing(box.name);
  return (
    <Frame box={box} className={styles.note} color="var(--hue-amber)">
      {isEditing ? (
        <textarea
          aria-label="Note"
          placeholder="Write a note"
          onFocus={({ target }) => target.setSelectionRange(target.value.length, target.value.length)}
          {...apart(clsx(styles.words, "nowheel"))}
          {...inPlace(
            box.text,
            (typed) => setNote(box.name, typed),
            (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey),
          )}
        />
      ) : (
        <p className={clsx(styles.words, !box.text && "muted")}>{box.text || "Double-click to write a note"}</p>
      )}
    </Frame>
  );
});
