import { QueryClient } from "@tanstack/react-query";
import createClient from "openapi-fetch";
import { create } from "zustand";

import type { components, paths } from "./schema";
import { setToken, useToken } from "./token";

/** The API's types, by name: `Schema["FlowView"]`. */
export type Schema = components["schemas"];

export class ApiError extends Error {
  /** `unreachable` means that Millrace itself did not answer. */
  readonly code: Schema["ErrorCode"] | "unreachable";
  readonly problems: Schema["Problem"][];
  readonly queues: Schema["QueueView"][];

  /** Takes the body of a refusal, if there was one. */
  constructor(body?: Schema["ApiError"]) {
    super(body?.message ?? "The server cannot be reached.");
    this.code = body?.code ?? "unreachable";
    this.problems = body?.problems ?? [];
    this.queues = body?.queues ?? [];
  }
}

export const isApiError = (error: unknown, ...codes: ApiError["code"][]): error is ApiError =>
  error instanceof ApiError && (codes.length === 0 || codes.includes(error.code));

/** Whether the last request got through. */
export const useReachable = create(() => true);

async function send(request: Request): Promise<Response> {
  // A wrong password or a spent link must not end the session that there is.
  const isSignIn = request.method === "POST" && /\/api\/(session|welcome)$/.test(request.url);
  const token = isSignIn ? null : useToken.getState();
  if (token) request.headers.set("Authorization", `Bearer ${token}`);
  else if (!isSignIn) throw new ApiError({ code: "unauthorized", message: "Sign in first.", problems: [], queues: [] });
  const response = await fetch(request).catch(() => request.signal.throwIfAborted());
  if (response && response.ok) {
    useReachable.setState(true, true);
    return response;
  }
  // A proxy with no server behind it answers with a page of its own.
  const refusal = response ? await response.json().catch(() => undefined) : undefined;
  const error = new ApiError(refusal?.code ? refusal : undefined);
  useReachable.setState(error.code !== "unreachable", true);
  if (error.code === "unauthorized" && token === useToken.getState()) setToken(null);
  throw error;
}

/** The generated client. Anything but a success throws an `ApiError`. */
export const api = createClient<paths>({ baseUrl: new URL(".", location.href).href, fetch: send });

/** The body of an answer: `await body(api.GET("/api/flows"))`. */
export const body = async <T>(call: Promise<{ data?: T }>) => (await call).data as T;

export const queryClient = new QueryClient({
  defaultOptions: {
    // The server may well be on this machine, so whether the browser is online says nothing.
    queries: { networkMode: "always", retry: false, refetchOnWindowFocus: false },
    mutations: { networkMode: "always" },
  },
});

useReachable.subscribe((isReachable) => {
  if (isReachable)
    void queryClient.refetchQueries({ type: "active", predicate: ({ state }) => state.status === "error" });
});
