import { create } from "zustand";

import type { Schema } from "../../api";
import { useOpenFlow } from "../../flow";

export type Written = Extract<Schema["Input"], { content: string }>;

/** Which input a processor's preview is given. */
export interface Chosen {
  /** Among its samples. */
  index?: number;
  /** With no `index`, a sample that has this attribute is preferred. */
  wanted?: string;
  /** Kept while real samples are looked at. */
  written?: Written;
  isWriting?: boolean;
}

const NOTHING: Chosen = {};
const useAll = create<ReadonlyMap<string, Chosen>>(() => new Map());

useOpenFlow.subscribe(({ name }, before) => name !== before.name && useAll.setState(new Map(), true));

export const useChosen = (processor: string) => useAll((all) => all.get(processor) ?? NOTHING);

export const choose = (processor: string, change: Chosen) =>
  useAll.setState((all) => new Map(all).set(processor, { ...all.get(processor), ...change }), true);
