import { useViewportStore } from "@xyflow/react";
import clsx from "clsx";
import { Hand, Map, Maximize, Minus, Plus } from "lucide-react";

import { useSession } from "../../api";
import { Button, IconButton, Tooltip } from "../../ui";
import { fitAll, KEYS } from "../state/actions";
import { zoomIn, zoomOut, zoomTo } from "../state/camera";
import { usePreferences } from "../state/preferences";
import styles from "./chrome.module.css";

function Zoom() {
  const percent = useViewportStore(({ transform }) => Math.round(transform[2] * 100));
  return (
    <Tooltip content="Zoom to 100%" side="top">
      <Button variant="ghost" className={styles.zoom} onClick={() => zoomTo(1)}>
        {percent}%
      </Button>
    </Tooltip>
  );
}

export function ViewControls() {
  const { canEdit } = useSession();
  const { dragPans, hasMinimap } = usePreferences();
  return (
    <div className={clsx(styles.corner, styles.view, styles.island)}>
      <IconButton icon={Minus} label="Zoom out" shortcut={KEYS.zoomOut} onClick={zoomOut} />
      <Zoom />
      <IconButton icon={Plus} label="Zoom in" shortcut={KEYS.zoomIn} onClick={zoomIn} />
      <span className={styles.rule} />
      <IconButton icon={Maximize} label="Fit to the window" shortcut={KEYS.fit} onClick={fitAll} />
      {canEdit && (
        <IconButton
          icon={Hand}
          label="Drag to pan"
          shortcut="space+drag"
          aria-pressed={dragPans}
          onClick={() => usePreferences.setState({ dragPans: !dragPans })}
        />
      )}
      <IconButton
        icon={Map}
        label="Minimap"
        aria-pressed={hasMinimap}
        onClick={() => usePreferences.setState({ hasMinimap: !hasMinimap })}
      />
    </div>
  );
}
