import { useEffect } from "react";

import { useDrafts } from "../screens/yaml/drafts";
import { confirm } from "../ui";

const unsaved = new Set<{ what: string }>();

window.addEventListener("beforeunload", (event) => {
  if (unsaved.size > 0 || useDrafts.getState().size > 0) event.preventDefault();
});

/** While `isDirty`, choosing something else or leaving asks first. `what` follows "Your changes to". */
export function useUnsaved(isDirty: boolean, what: string) {
  useEffect(() => {
    if (!isDirty) return;
    const entry = { what };
    unsaved.add(entry);
    return () => void unsaved.delete(entry);
  }, [isDirty, what]);
}

export const hasUnsaved = () => unsaved.size > 0;

let question: Promise<boolean> | undefined;

/** One gesture can try to leave several times, and all share one answer. */
export function confirmDiscard(): Promise<boolean> {
  const names = [...unsaved].map(({ what }) => what).join(" and ");
  question ??= confirm({
    title: "Discard your changes?",
    message: `Your changes to ${names} have not been applied.`,
    action: "Discard",
    cancel: "Keep editing",
    danger: true,
  }).finally(() => (question = undefined));
  return question;
}
