import { create } from "zustand";

/** YAML that has been typed and not applied. */
export interface Draft {
  text: string;
  /** The revision that it was typed over, and that revision's text. */
  base: number;
  baseText: string;
}

type Source = { name: string; revision: number; text: string };

/** By flow. They outlive the view, so that leaving it loses nothing. */
export const useDrafts = create<ReadonlyMap<string, Draft>>(() => new Map());

export const useDraft = (flow: string) => useDrafts((drafts) => drafts.get(flow));

export function setDraft(flow: string, draft: Draft | undefined) {
  const drafts = new Map(useDrafts.getState());
  if (draft && draft.text !== draft.baseText) drafts.set(flow, draft);
  else drafts.delete(flow);
  useDrafts.setState(drafts, true);
}

export function typeInto({ name, revision, text }: Source, typed: string) {
  const { base, baseText } = useDrafts.getState().get(name) ?? { base: revision, baseText: text };
  // The editor ends lines with LF alone, which would change every line of a file saved on Windows.
  setDraft(name, { base, baseText, text: baseText.includes("\r\n") ? typed.replace(/\r?\n/g, "\r\n") : typed });
}

/** Notes that `sent` was applied and gave `result`. Typing may have gone on meanwhile. */
export function markApplied(sent: string, result: Source) {
  const draft = useDrafts.getState().get(result.name);
  if (!draft || draft.text === sent) setDraft(result.name, undefined);
  // If others' changes were merged in, the draft lacks them, and on the new base it would take them back.
  else if (result.text === sent) setDraft(result.name, { text: draft.text, base: result.revision, baseText: sent });
}
