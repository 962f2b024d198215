import { MiniMap } from "@xyflow/react";
import { memo } from "react";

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
  return (
    usePreferences(({ hasMinimap }) => hasMinimap) && (
      <MiniMap<BoxNode>
        ariaLabel="Minimap"
        className={styles.minimap}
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
