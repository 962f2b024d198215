import { useEffect, useEffectEvent, type RefObject } from "react";
import { create } from "zustand";

/** A field of the open form, which can take what is clicked in the sample. */
export interface Target {
  path: string;
  label: string;
  kind: "expression" | "template" | "json-path";
  element: RefObject<HTMLElement | null>;
  isEmpty: boolean;
  /** `text` is given what stands before the cursor. */
  write: (text: (before: string) => string) => void;
}

export const useTargets = create<{ targets: Target[]; focused?: string }>(() => ({ targets: [] }));

export const focusTarget = (path: string | undefined) => useTargets.setState({ focused: path });

type Offer = Omit<Target, "kind"> & { kind: Target["kind"] | undefined };

/** Offers a field for as long as it is shown and has a `kind`. */
export function useTarget(offer: Offer) {
  const { path, label, kind, element, isEmpty } = offer;
  const latest = useEffectEvent(() => offer);
  useEffect(() => {
    if (!kind) return;
    const target: Target = { path, label, kind, element, isEmpty, write: (text) => latest().write(text) };
    useTargets.setState(({ targets }) => ({ targets: [...targets, target] }));
    return () => useTargets.setState(({ targets }) => ({ targets: targets.filter((other) => other !== target) }));
  }, [path, label, kind, element, isEmpty]);
}

/** The field that last had the focus, or else the first that is empty, or else the first. */
export function chooseTarget({ targets, focused }: { targets: Target[]; focused?: string }, forAttribute = false) {
  const top = ({ element }: Target) => element.current?.getBoundingClientRect().top ?? 0;
  const fitting = targets.filter(({ kind }) => !forAttribute || kind !== "json-path").sort((a, b) => top(a) - top(b));
  const [first] = fitting;
  const isRival = (target: Target) => target.kind === first?.kind && target.isEmpty;
  return fitting.find(({ path }) => path === focused) ?? fitting.find(isRival) ?? first;
}
