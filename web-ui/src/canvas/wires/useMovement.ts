import { useEffect, type RefObject } from "react";

import { useIsAttended } from "../../ui";
import { useDetail } from "../state/interaction";
import styles from "./wires.module.css";

const FRAME = 125;
const STEP = 2.5;

/**
 * Moves the dots on the wires that carry data. One slow timer does it for all, because an animation on each would have
 * the browser paint all the time.
 */
export function useMovement(surface: RefObject<HTMLElement | null>) {
  const isSeen = useDetail() === "full";
  const isAttended = useIsAttended();
  useEffect(() => {
    if (!isSeen || !isAttended || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    let offset = 0;
    const timer = setInterval(() => {
      if (surface.current?.hasAttribute("data-moving")) return;
      offset -= STEP;
      for (const dots of surface.current?.getElementsByClassName(styles.moving!) ?? []) {
        dots.setAttribute("stroke-dashoffset", `${offset}`);
      }
    }, FRAME);
    return () => clearInterval(timer);
  }, [isSeen, isAttended, surface]);
}
