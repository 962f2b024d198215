import { useMemo } from "react";
import { create } from "zustand";

import { getFlow, pathOf, tryEdit, useFlow, useFlowName, useOpenFlow, useUndoStacks } from "../../flow";
import type { Flow, TreeMap } from "../../flow";
import { toast } from "../../ui";
import { declarationsFor } from "../form/secrets";
import { withoutMasks } from "./changes";
import { changesOf, followed, settingsOf, successorOf, type Draft } from "./draft";

type Drafts = ReadonlyMap<string, Draft>;

const NONE: Drafts = new Map();

/** By flow, then by processor. They last as long as the page, and are never written to the browser's storage. */
const useAllDrafts = create<ReadonlyMap<string, Drafts>>(() => new Map());

export const getDrafts = (flow = getFlow().name) => useAllDrafts.getState().get(flow) ?? NONE;

export function setDraft(name: string, draft: Draft | undefined) {
  const drafts = new Map(getDrafts());
  if (draft) drafts.set(name, draft);
  else drafts.delete(name);
  useAllDrafts.setState((all) => new Map(all).set(getFlow().name, drafts), true);
}

function useDrafts<T>(select: (drafts: Drafts) => T) {
  const flow = useFlowName();
  return useAllDrafts((all) => select(all.get(flow) ?? NONE));
}

export const useDraft = (name: string) => useDrafts((drafts) => drafts.get(name));
export const useHasDraft = (name: string) => useDrafts((drafts) => drafts.has(name));

/** The processors that have drafts. */
export function useDrafted() {
  const processors = useFlow((flow) => flow.processors);
  return [...useDrafts((drafts) => drafts).keys()].filter((name) => processors[name]);
}

/** A processor's settings as its form shows them. */
export function useSettings(name: string): TreeMap {
  const tree = useFlow((flow) => flow.tree);
  const live = useMemo(() => settingsOf(tree, name), [tree, name]);
  return useDraft(name)?.settings ?? live;
}

/** Whether it makes work by itself, or will once its draft is applied. */
export function useIsSource(name: string) {
  const isScheduled = useDraft(name)?.settings.schedule !== undefined;
  return useFlow((flow) => flow.processors[name]?.is_source) || isScheduled;
}

export function changeSettings(name: string, change: (settings: TreeMap) => TreeMap) {
  const { tree, revision } = getFlow();
  const original = settingsOf(tree, name);
  const before = getDrafts().get(name) ?? { base: revision, original, settings: original };
  const draft = { ...before, settings: change(before.settings) };
  setDraft(name, changesOf(draft).length > 0 ? draft : undefined);
}

/** The revisions that this tab made in the open flow. */
const own = new Set<number>();

function follow(flow: Flow) {
  for (const [name, draft] of getDrafts()) if (flow.processors[name]) setDraft(name, followed(draft, name, flow, own));
}

function rescue(name: string, draft: Draft, before: Flow, after: Flow) {
  const successor = successorOf(name, before, after);
  setDraft(name, undefined);
  if (successor) return setDraft(successor, draft);
  toast(`\`${name}\` was deleted while you had changes to it.`, {
    label: "Put it back, with them",
    run: () =>
      void tryEdit([
        ...declarationsFor(draft.settings),
        { op: "set", path: pathOf(name), value: withoutMasks(draft.settings) },
      ]),
  });
}

useOpenFlow.subscribe(({ name, flow }, previous) => {
  if (name !== previous.name) own.clear();
  const before = previous.flow;
  if (!flow || flow.revision === before?.revision) return;
  for (const [name, draft] of getDrafts()) if (before && !flow.processors[name]) rescue(name, draft, before, flow);
  follow(flow);
});

useUndoStacks.subscribe(({ undo, redo }) => {
  [...undo, ...redo].forEach((revision) => own.add(revision));
  const { flow } = useOpenFlow.getState();
  if (flow) follow(flow);
});

window.addEventListener("beforeunload", (event) => {
  if ([...useAllDrafts.getState().values()].some((drafts) => drafts.size > 0)) event.preventDefault();
});
