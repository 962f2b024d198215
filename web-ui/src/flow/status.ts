import { replaceEqualDeep } from "@tanstack/react-query";
import { create } from "zustand";

import type { Schema } from "../api";
import { useIsAttended, type State } from "../ui";
import { wireKey } from "./wires";

export interface LiveStatus {
  /** Those that have done nothing are left out. */
  processors: ReadonlyMap<string, Schema["ProcessorStatus"]>;
  queues: Schema["QueueView"][];
  /** By `wireKey`. */
  connections: ReadonlyMap<string, Schema["QueueView"]>;
}

/** Select narrowly: an entry keeps its identity for as long as its figures stay the same. */
export const useStatus = create<LiveStatus>(() => ({
  processors: new Map(),
  queues: [],
  connections: new Map(),
}));

const keepUnchanged = <T>(before: ReadonlyMap<string, T>, entries: [string, T][]) =>
  new Map(entries.map(([key, value]) => [key, replaceEqualDeep(before.get(key), value)]));

function showStatus({ processors, queues }: Schema["Status"]) {
  const connections = queues.filter(({ kind }) => kind === "connection");
  useStatus.setState((before) => ({
    processors: keepUnchanged(before.processors, Object.entries(processors)),
    queues: replaceEqualDeep(before.queues, queues),
    connections: keepUnchanged(
      before.connections,
      connections.map((queue) => [wireKey(queue.from ?? "", queue.to), queue]),
    ),
  }));
}

const UNATTENDED_PAUSE = 4000;

/** Takes one flow's statuses, and shows each at once, or the latest every few seconds while the page is unattended. */
export function followStatus() {
  let waiting: Schema["Status"] | undefined;
  let pause: ReturnType<typeof setTimeout> | undefined;

  function showWaiting() {
    clearTimeout(pause);
    pause = waiting && setTimeout(showWaiting, UNATTENDED_PAUSE);
    if (waiting) showStatus(waiting);
    waiting = undefined;
  }

  useStatus.setState(useStatus.getInitialState());
  return {
    accept(status: Schema["Status"]) {
      waiting = status;
      if (pause === undefined || useIsAttended.getState()) showWaiting();
    },
    stop: () => clearTimeout(pause),
  };
}

export const useProcessorStatus = (name: string) => useStatus((status) => status.processors.get(name));

export const useDeadLetterCount = () =>
  useStatus(({ queues }) => queues.reduce((sum, { kind, count }) => sum + (kind === "dead_letters" ? count : 0), 0));

/** A processor's state as `StateDot` shows it. */
export const shownState = (state: Schema["ProcessorState"], status?: Schema["ProcessorStatus"]): State =>
  state === "running" && status?.trouble ? "retrying" : state;
