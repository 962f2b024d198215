import { useReactFlow, useReactFlowStoreApi, useViewportStore } from "@xyflow/react";
import { useEffect, useLayoutEffect } from "react";

import { useRevealed, useSelectionStore } from "../flow";
import { centredOn } from "./model/geometry";
import { detailAt } from "./model/viewport";
import { attachLens, bringIntoView, keepInView } from "./state/camera";
import { idOf, useInteraction } from "./state/interaction";
import { getScene } from "./state/scene";
import { boxIn } from "./state/selecting";

function rectOf(id: string) {
  const { boxes, routes } = getScene();
  const label = routes.find(({ link }) => link.id === id)?.label;
  return label ? centredOn(label, { width: 120, height: 20 }) : boxes.get(id);
}

/** Ties React Flow's viewport to the rest of the canvas, and keeps what is selected in view as panels open. */
export function useViewportUpkeep() {
  const instance = useReactFlow();
  const { selectionStore, viewportStore } = useReactFlowStoreApi();
  useLayoutEffect(() => attachLens(instance), [instance]);

  const detail = useViewportStore(({ transform }) => detailAt(transform[2]));
  useLayoutEffect(() => useInteraction.setState({ detail }), [detail]);

  useEffect(
    () =>
      selectionStore.subscribe(({ userSelectionRect: rect }) => {
        const [x, y, zoom] = viewportStore.getState().transform;
        if (!rect) return;
        boxIn({ x: (rect.x - x) / zoom, y: (rect.y - y) / zoom, width: rect.width / zoom, height: rect.height / zoom });
      }),
    [selectionStore, viewportStore],
  );

  const size = useViewportStore(({ width, height }) => `${width} ${height}`);
  const selected = useSelectionStore(({ items: [item, second] }) => (item && !second ? idOf(item) : undefined));
  const revealed = useRevealed((item) => item?.name);
  const isReady = instance.viewportInitialized;
  useEffect(() => {
    const rect = isReady && rectOf(revealed ?? selected ?? "");
    if (!rect) return;
    // The panels that a selection opens take a frame or two to settle.
    const timer = setTimeout(async () => {
      if (!revealed) return keepInView(rect);
      await bringIntoView(rect);
      useRevealed.setState(null, true);
    }, 40);
    return () => clearTimeout(timer);
  }, [isReady, size, selected, revealed]);
}
