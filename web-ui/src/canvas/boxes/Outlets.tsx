import clsx from "clsx";
import { Plus } from "lucide-react";

import { shortName } from "../../flow";
import { likelyOrigin } from "../model/gestures";
import { offsetOf, type Box, type Origin } from "../model/graph";
import { addAfter } from "../state/pickers";
import { startPull } from "../state/pulling";
import { apart } from "./apart";
import styles from "./outlets.module.css";

function Stub({ origin, canEdit }: { origin: Origin; canEdit: boolean }) {
  const [relationship] = origin.relationships;
  const name = shortName(origin.from);
  return (
    <button
      type="button"
      className={styles.stub}
      disabled={!canEdit}
      aria-label={relationship ? `Add a processor after ${relationship} of ${name}` : `Add a processor after ${name}`}
      onPointerDown={(event) => canEdit && startPull(event, { held: "to", ...origin })}
      onClick={() => addAfter(origin)}
    >
      <span className="truncate">{relationship ?? name}</span>
      {canEdit && <Plus size={12} />}
    </button>
  );
}

/** Where wires start, and a stub for each thing that leads nowhere yet. Click one to add, or drag it to connect. */
export function Outlets({ box, canEdit }: { box: Box; canEdit: boolean }) {
  const isGroup = box.kind === "group";
  return (
    <div {...apart()}>
      {isGroup &&
        box.inlets.map((port) => (
          <span
            key={port}
            className={clsx(styles.port, styles.inlet, "truncate")}
            style={{ left: offsetOf(box, box.inlets, port), maxWidth: box.width / box.inlets.length }}
          >
            {shortName(port)}
          </span>
        ))}
      {box.outlets.map((from) => (
        <button
          key={from}
          type="button"
          className={
            isGroup
              ? clsx(styles.port, "truncate")
              : clsx(styles.outlet, !box.isWired && box.stubs.length === 0 && styles.unused)
          }
          style={{ left: offsetOf(box, box.outlets, from), maxWidth: box.width / box.outlets.length }}
          disabled={!canEdit}
          tabIndex={-1}
          aria-label={`Connect from ${shortName(from)}`}
          title={canEdit ? "Drag to connect, or click to add" : undefined}
          onPointerDown={(event) => canEdit && startPull(event, { held: "to", from })}
          onClick={() => addAfter(likelyOrigin(box, from))}
        >
          {isGroup ? shortName(from) : <Plus size={10} />}
        </button>
      ))}
      {box.stubs.length > 0 && (
        <div className={clsx(styles.stubs, box.isWired && styles.aside)}>
          {box.stubs.map((origin) => (
            <Stub key={`${origin.from} ${origin.relationships}`} origin={origin} canEdit={canEdit} />
          ))}
        </div>
      )}
    </div>
  );
}
