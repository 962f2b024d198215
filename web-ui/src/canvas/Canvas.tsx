import "@xyflow/react/dist/base.css";

import { ReactFlowProvider } from "@xyflow/react";
import { useLayoutEffect, useRef, useState } from "react";

import { useCatalog } from "../api";
import { useOpenGroup } from "../flow";
import styles from "./Canvas.module.css";
import { FlowSummary } from "./chrome/FlowSummary";
import { Grid } from "./chrome/Grid";
import { Invitation } from "./chrome/Invitation";
import { Minimap } from "./chrome/Minimap";
import { Toolbar } from "./chrome/Toolbar";
import { ViewControls } from "./chrome/ViewControls";
import { Pickers } from "./pickers/Pickers";
import { Shortcuts } from "./Shortcuts";
import { attachFrame } from "./state/camera";
import { useInteraction } from "./state/interaction";
import { Surface } from "./Surface";

export default function Canvas() {
  // The scene reads the catalogue outside rendering, so it must have loaded.
  useCatalog();
  const group = useOpenGroup();
  const frame = useRef<HTMLElement>(null);
  const [hasFrame, setHasFrame] = useState(false);
  useLayoutEffect(() => {
    attachFrame(frame.current);
    setHasFrame(true);
    return () => useInteraction.setState(useInteraction.getInitialState(), true);
  }, []);

  return (
    <>
      <section ref={frame} aria-label="Canvas" tabIndex={-1} className={styles.frame}>
        <Toolbar />
        <FlowSummary />
        <Invitation />
        {hasFrame && (
          <ReactFlowProvider key={group}>
            <Grid />
            <ViewControls />
            <Minimap />
            <Surface />
          </ReactFlowProvider>
        )}
      </section>
      <Pickers />
      <Shortcuts />
    </>
  );
}
