import { ReactFlow, type ReactFlowProps } from "@xyflow/react";
import { useMemo, useRef, useState, type DragEvent, type KeyboardEvent, type MouseEvent } from "react";

import { useSession } from "../api";
import { getFlow, getOpenGroup, select, type Selected } from "../flow";
import { GroupBox } from "./boxes/GroupBox";
import { NoteBox } from "./boxes/NoteBox";
import { PortBox } from "./boxes/PortBox";
import { ProcessorBox } from "./boxes/ProcessorBox";
import styles from "./Canvas.module.css";
import { CanvasMenu } from "./chrome/CanvasMenu";
import { edgeOf, nodeOf, type BoxNode, type RouteEdge } from "./elements";
import { rectsOf } from "./model/graph";
import { ZOOM } from "./model/viewport";
import { dropEntry, holdEntry } from "./pickers/entries";
import { firstViewport, frameRect, keepInView, rememberViewport, toCanvas } from "./state/camera";
import { dragTo, endDrag, startDrag } from "./state/dragging";
import { useDetail } from "./state/interaction";
import { addAt } from "./state/pickers";
import { usePreferences } from "./state/preferences";
import { getScene, useScene } from "./state/scene";
import { endBoxing, enter, isSelected, pick, startBoxing } from "./state/selecting";
import { useViewportUpkeep } from "./useViewportUpkeep";
import { PulledWire } from "./wires/PulledWire";
import { useMovement } from "./wires/useMovement";
import { WireEdge } from "./wires/WireEdge";

const itemOf = ({ data: { box } }: BoxNode): Selected => ({ kind: box.kind, name: box.name });

const FIXED: ReactFlowProps<BoxNode, RouteEdge> = {
  nodeTypes: { processorBox: ProcessorBox, groupBox: GroupBox, noteBox: NoteBox, portBox: PortBox },
  edgeTypes: { wire: WireEdge },
  minZoom: ZOOM.min,
  maxZoom: ZOOM.max,
  panOnScroll: true,
  panOnScrollSpeed: 1,
  zoomOnDoubleClick: false,
  nodeDragThreshold: 4,
  paneDragThreshold: 4,
  selectNodesOnDrag: false,
  nodesConnectable: false,
  deleteKeyCode: null,
  disableKeyboardA11y: true,
  onPaneClick: () => select(null),
  onNodeClick: (event, node) => pick(itemOf(node), event),
  onEdgeClick: (event, edge) => pick(edge.data.route.link.wire, event),
  onNodeDragStart: (_, node) => startDrag(node.id),
  onNodeDrag: (_, node) => dragTo(node.position),
  onNodeDragStop: endDrag,
  onSelectionStart: startBoxing,
  onSelectionEnd: endBoxing,
};

const MIDDLE = [1];
const LEFT_OR_MIDDLE = [0, 1];

/** Below this many boxes all are drawn, so that Tab and a screen reader reach every one. */
const FEW = 60;

/** The box or wire that an element is a part of. */
function itemAt(target: EventTarget) {
  const id = target instanceof Element && target.closest<HTMLElement>("[data-id]")?.dataset.id;
  const { boxes, links } = getScene();
  const box = boxes.get(id || "");
  return box ? { kind: box.kind, name: box.name } : links.find((link) => link.id === id)?.wire;
}

function selectFocused(event: KeyboardEvent) {
  const item = event.key === "Enter" && (event.target as Element).matches("[data-id]") && itemAt(event.target);
  if (!item || (isSelected(item) && !event.shiftKey)) return;
  event.preventDefault();
  pick(item, event);
}

function showFocused({ target }: { target: HTMLElement }) {
  const box = target.matches(":focus-visible") && getScene().boxes.get(target.dataset.id ?? "");
  if (box) keepInView(box);
}

const whileCarrying = (handle: (event: DragEvent) => boolean) => (event: DragEvent) =>
  handle(event) && event.preventDefault();

export function Surface() {
  const { canEdit } = useSession();
  const { boxes, routes } = useScene();
  const nodes = useMemo(() => [...boxes.values()].map(nodeOf), [boxes]);
  const edges = useMemo(() => routes.map(edgeOf), [routes]);
  const dragPans = usePreferences((preferences) => preferences.dragPans) || !canEdit;
  const detail = useDetail();
  const surface = useRef<HTMLDivElement>(null);
  const [place] = useState(() => [getFlow().name, getOpenGroup()] as const);
  const [defaultViewport] = useState(() => firstViewport(...place, rectsOf(getScene()), frameRect()));
  useViewportUpkeep();
  useMovement(surface);

  const handlers = useMemo(
    (): ReactFlowProps<BoxNode, RouteEdge> => ({
      onNodeDoubleClick: (_, node) => enter(node.data.box, canEdit),
      onMoveStart: () => surface.current?.toggleAttribute("data-moving", true),
      onMoveEnd(_, viewport) {
        surface.current?.toggleAttribute("data-moving", false);
        rememberViewport(...place, viewport);
      },
    }),
    [canEdit, place],
  );

  function addOnDoubleClick(event: MouseEvent) {
    if (canEdit && (event.target as Element).matches(".react-flow__pane")) addAt(toCanvas(event));
  }

  return (
    <CanvasMenu itemAt={itemAt}>
      <div
        ref={surface}
        className={styles.surface}
        onDoubleClick={addOnDoubleClick}
        onKeyDown={selectFocused}
        onFocus={showFocused}
        onDragOver={whileCarrying((event) => holdEntry(toCanvas(event)))}
        onDrop={whileCarrying((event) => dropEntry(toCanvas(event)))}
      >
        <ReactFlow
          {...FIXED}
          {...handlers}
          aria-label="Boxes and wires"
          nodes={nodes}
          edges={edges}
          defaultViewport={defaultViewport}
          nodesDraggable={canEdit}
          panOnDrag={dragPans ? LEFT_OR_MIDDLE : MIDDLE}
          selectionOnDrag={!dragPans}
          onlyRenderVisibleElements={nodes.length > FEW && detail !== "block"}
        >
          <PulledWire />
        </ReactFlow>
      </div>
    </CanvasMenu>
  );
}
