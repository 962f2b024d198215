import { replaceEqualDeep } from "@tanstack/react-query";
import { create } from "zustand";

import { api, body, catalogQuery, listen, queryClient, type Schema } from "../api";
import { followStatus } from "./status";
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
  const types = queryClient.getQueryData(catalogQuery.queryKey)?.processors ?? [];
  const sinks = types.filter(({ is_sink }) => is_sink).map(({ name }) => name);
  useOpenFlow.setState({ flow: replaceEqualDeep(flow, { ...view, sinks } as Flow), error: undefined });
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
    const loading = [
      body(api.GET("/api/flows/{flow}", { params })),
      queryClient.ensureQueryData(catalogQuery),
    ] as const;
    await Promise.all(loading).then(([view]) => acceptFlow(view), fail);
    isLoading = false;
    if (newest > wanted) await catchUp();
  }

  useOpenFlow.setState({ name }, true);
  const figures = followStatus();
  void catchUp();
  const stopListening = listen<Schema["Status"]>({
    request: (options) => api.GET("/api/flows/{flow}/events", { params, ...options }),
    event: "status",
    onEvent(status) {
      figures.accept(status);
      newest = status.generation;
      void catchUp();
    },
    onRefused: fail,
  });
  return () => {
    stopListening();
    figures.stop();
  };
}
