import clsx from "clsx";
import { useRef, type KeyboardEvent, type PointerEvent, type ReactNode } from "react";

import { useRememberedNumber } from "./hooks";
import styles from "./Split.module.css";

interface SplitProps {
  /** The size is remembered under this. */
  id: string;
  /** The accessible name of the handle, such as "Resize the inspector". */
  label: string;
  /** Where the sized pane is. The children take the rest. */
  side: "left" | "right" | "bottom";
  /** Without one, the children fill it all, and keep their state. */
  pane: ReactNode;
  /** In pixels. */
  initial: number;
  min?: number;
  children: ReactNode;
}

const GROW_KEYS = {
  left: ["ArrowRight", "ArrowLeft"],
  right: ["ArrowLeft", "ArrowRight"],
  bottom: ["ArrowUp", "ArrowDown"],
};
const KEY_STEP = 24;
const LARGEST_SHARE = 0.8;

export function Split({ id, label, side, pane, initial, min = 160, children }: SplitProps) {
  const whole = useRef<HTMLDivElement>(null);
  const [size, setSize] = useRememberedNumber(`split.${id}`, initial);
  const isBelow = side === "bottom";

  function resize(wanted: (box: DOMRect) => number) {
    const box = whole.current?.getBoundingClientRect();
    if (!box) return;
    const max = (isBelow ? box.height : box.width) * LARGEST_SHARE;
    setSize(Math.round(Math.max(min, Math.min(max, wanted(box)))));
  }

  function drag({ currentTarget, pointerId, clientX, clientY }: PointerEvent) {
    if (!currentTarget.hasPointerCapture(pointerId)) return;
    resize((box) => ({ left: clientX - box.left, right: box.right - clientX, bottom: box.bottom - clientY })[side]);
  }

  function nudge(event: KeyboardEvent) {
    const [grow, shrink] = GROW_KEYS[side];
    if (event.key !== grow && event.key !== shrink) return;
    event.preventDefault();
    resize(() => size + (event.key === grow ? KEY_STEP : -KEY_STEP));
  }

  const handle = (
    <div
      role="separator"
      tabIndex={0}
      aria-label={label}
      aria-orientation={isBelow ? "horizontal" : "vertical"}
      aria-valuenow={size}
      aria-valuemin={min}
      aria-valuemax={isBelow ? innerHeight : innerWidth}
      className={styles.handle}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={drag}
      onKeyDown={nudge}
      onDoubleClick={() => setSize(initial)}
    />
  );
  const sized = pane && (
    <div className={styles.pane} style={{ flexBasis: `min(${size}px, ${LARGEST_SHARE * 100}%)` }}>
      {pane}
    </div>
  );
  return (
    <div ref={whole} className={clsx(styles.split, isBelow && styles.below)}>
      {side === "left" && sized}
      {pane && side === "left" && handle}
      <div className={styles.rest}>{children}</div>
      {pane && side !== "left" && handle}
      {side !== "left" && sized}
    </div>
  );
}
