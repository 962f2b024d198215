import { MiniMap } from "@xyflow/react";
import clsx from "clsx";
import { memo } from "react";

import { useSelectionStore } from "../../flow";
import { categoryLook } from "../../ui";
import styles from "../Canvas.module.css";
import type { BoxNode } from "../elements";
import { lookAt } from "../state/camera";
import { usePreferences } from "../state/preferences";

const SIZE = { width: 160, height: 110 };

function colorOf({ data: { box } }: BoxNode) {
  if (box.kind !== "processor") return box.kind === "note" ? "var(--warning-soft)" : "var(--wire)";
  if (box.view.state === "invalid") return "var(--state-invalid)";
  return `color-mix(in srgb, ${categoryLook(box.category).color} 60%, transparent)`;
}

export const Minimap = memo(function Minimap() {
  // The selected box is kept in view, and that is often in this corner.
  const isInTheWay = useSelectionStore(({ items }) => items.length === 1);
  return (
    usePreferences(({ hasMinimap }) => hasMinimap) && (
      <MiniMap<BoxNode>
        ariaLabel="Minimap"
        className={clsx(styles.minimap, isInTheWay && styles.away)}
        style={SIZE}
        nodeColor={colorOf}
        nodeBorderRadius={16}
        pannable
        zoomable
        onClick={(_, point) => lookAt(point)}
      />
    )
  );
});
