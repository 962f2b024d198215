import { create } from "zustand";
import { persist } from "zustand/middleware";

/** `dragPans` is for a mouse, which cannot scroll sideways: a drag on empty space then pans, and Shift selects. */
export const usePreferences = create(
  persist(() => ({ dragPans: false, hasMinimap: true }), { name: "millrace.canvas" }),
);
