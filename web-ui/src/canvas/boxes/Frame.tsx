import { Handle, Position } from "@xyflow/react";
import clsx from "clsx";
import { useState, type ReactNode } from "react";

import { useSession } from "../../api";
import type { Box } from "../model/graph";
import { useDetail, useInteraction, useIsSelected, useIsSelectedAlone } from "../state/interaction";
import styles from "./boxes.module.css";
import { Outlets } from "./Outlets";
import { Tools } from "./Tools";

interface FrameProps {
  box: Box;
  className?: string;
  /** Its colour when it is too small to read. */
  color: string;
  state?: string;
  children: ReactNode;
}

// React Flow looks for these whenever it draws a node, and drops the edges of one that has none.
const HANDLES = (
  <div className={styles.handles}>
    <Handle type="target" position={Position.Top} isConnectable={false} />
    <Handle type="source" position={Position.Bottom} isConnectable={false} />
  </div>
);

/** What every box has: its outline, and round that its outlets and tools. */
export function Frame({ box, className, color, state, children }: FrameProps) {
  const { canEdit } = useSession();
  const detail = useDetail();
  const isSelected = useIsSelected(box.name);
  const isAlone = useIsSelectedAlone(box.name);
  const [isHovered, setHovered] = useState(false);
  const drop = useInteraction(({ pull }) => (pull?.over !== box.name ? undefined : pull.end ? "taken" : "refused"));
  return (
    <div
      className={clsx(styles.frame, styles[detail], className)}
      style={{ ["--hue" as string]: color }}
      data-state={state}
      data-selected={isSelected || undefined}
      data-drop={drop}
      onPointerEnter={(event) => setHovered(event.buttons === 0)}
      onPointerLeave={() => setHovered(false)}
    >
      {detail !== "block" && children}
      {detail === "full" && <Outlets box={box} canEdit={canEdit} />}
      {detail === "full" && canEdit && (isHovered || isAlone) && <Tools box={box} hasMenu={isAlone} />}
      {HANDLES}
    </div>
  );
}
