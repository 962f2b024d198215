import { replaceEqualDeep } from "@tanstack/react-query";
import { create } from "zustand";

import { api, body, listen, type Schema } from "../api";
import { acceptStatus, useStatus } from "./status";
import type { Flow } from "./tree";

interface OpenFlow {
  name?: string;
  flow?: Flow;
  /** Why it cannot be loaded, or is no longer there. */
  error?: unknown;
}

export const useOpenFlow = create<OpenFlow>(() => ({}));

function loaded({ flow }: OpenFlow): Flow {
  if (!flow) throw new Error("No flow is open.");
  return flow;
}

/** The open flow, or a part of it. Parts that an edit did not change keep their identity. */
export function useFlow(): Flow;
export function useFlow<T>(select: (flow: Flow) => T): T;
export function useFlow(select = (flow: Flow): unknown => flow) {
  return useOpenFlow((open) => select(loaded(open)));
}

/** The open flow, outside rendering. */
export const getFlow = () => loaded(useOpenFlow.getState());

export const useFlowName = () => useFlow((flow) => flow.name);

/** Takes a `FlowView` that the server gave, unless a newer one is here already. */
export function acceptFlow(view: Schema["FlowView"]) {
  const { name, flow } = useOpenFlow.getState();
  if (view.name !== name || (flow && view.generation < flow.generation)) return;
  useOpenFlow.setState({ flow: replaceEqualDeep(flow, view as Flow), error: undefined });
}

/** Loads a flow and keeps it and its status current, until the function that it returns is called. */
export function openFlow(name: string): () => void {
  const params = { path: { flow: name } };
  const fail = (error: unknown) => useOpenFlow.getState().name === name && useOpenFlow.setState({ error });
  let isLoading = false;
  let newest = 0;

  async function catchUp() {
    const { flow } = useOpenFlow.getState();
    if (isLoading || (flow && flow.generation >= newest)) return;
    const wanted = newest;
    isLoading = true;
    await body(api.GET("/api/flows/{flow}", { params })).then(acceptFlow, fail);
    isLoading = false;
    if (newest > wanted) await catchUp();
  }

  useOpenFlow.setState({ name }, true);
  useStatus.setState(useStatus.getInitialState());
  void catchUp();
  return listen<Schema["Status"]>({
    request: (options) => api.GET("/api/flows/{flow}/events", { params, ...options }),
    event: "status",
    onEvent(status) {
      acceptStatus(status);
      newest = status.generation;
      void catchUp();
    },
    onRefused: fail,
  });
}
