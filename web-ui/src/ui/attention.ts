import { create } from "zustand";

const LAPSE = 20_000;

/** Whether the mouse or keys were used lately. A page left open does less, as it may share a machine with the server. */
export const useIsAttended = create(() => false);

let timer: ReturnType<typeof setTimeout> | undefined;

/** Call it once. */
export function followAttention() {
  function notice() {
    clearTimeout(timer);
    timer = setTimeout(() => useIsAttended.setState(false, true), LAPSE);
    useIsAttended.setState(true, true);
  }
  for (const type of ["pointermove", "pointerdown", "wheel", "keydown"]) {
    window.addEventListener(type, notice, { capture: true, passive: true });
  }
}
