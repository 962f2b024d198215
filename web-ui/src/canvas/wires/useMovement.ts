import { useEffect, type RefObject } from "react";

import { useDetail } from "../state/interaction";

const FRAME = 100;
const STEP = 2;
/** With nobody at the keys for this long, the dots move once a second. */
const IDLE_AFTER = 10_000;
const FRAMES_WHEN_IDLE = 10;

/**
 * Moves the dots on the wires that carry data. One timer does it for all, because an animation on each would have the
 * browser paint all the time, even on a screen that is left open.
 */
export function useMovement(surface: RefObject<HTMLElement | null>) {
  const isSeen = useDetail() === "full";
  useEffect(() => {
    if (!isSeen || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    const ended = new AbortController();
    let [offset, quietFrames] = [0, 0];
    for (const type of ["pointermove", "keydown"]) {
      window.addEventListener(type, () => (quietFrames = 0), { signal: ended.signal });
    }
    const timer = setInterval(() => {
      const isIdle = ++quietFrames * FRAME > IDLE_AFTER;
      if ((isIdle && quietFrames % FRAMES_WHEN_IDLE !== 0) || surface.current?.hasAttribute("data-moving")) return;
      offset -= isIdle ? 3 * STEP : STEP;
      surface.current
        ?.querySelector<HTMLElement>(".react-flow__edges")
        ?.style.setProperty("stroke-dashoffset", `${offset}`);
    }, FRAME);
    return () => {
      ended.abort();
      clearInterval(timer);
    };
  }, [isSeen, surface]);
}
