import { createParser } from "eventsource-parser";

import { body, isApiError, type ApiError } from "./client";
import { useToken } from "./token";

export interface Listener<T> {
  /** Makes the request: `(options) => api.GET("/api/flows/{flow}/events", { params, ...options })`. */
  request: (options: { parseAs: "stream"; signal: AbortSignal }) => Promise<{ data?: unknown }>;
  /** The name of the events that are wanted. Their data is JSON. */
  event: string;
  onEvent: (data: T) => void;
  onState?: (state: "open" | "closed") => void;
  /** The server said no. It is asked again all the same, since that may pass. */
  onRefused?: (error: ApiError) => void;
}

const FIRST_DELAY = 500;
const LONGEST_DELAY = 8000;

/**
 * Reads server-sent events until the function that it returns is called. It reconnects by itself. A hidden tab holds no
 * stream, because browsers allow only six connections to a server.
 */
export function listen<T>({ request, event, onEvent, onState, onRefused }: Listener<T>): () => void {
  let attempt = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  let delay = FIRST_DELAY;

  async function read(signal: AbortSignal) {
    const stream = (await body(request({ parseAs: "stream", signal }))) as ReadableStream<BufferSource>;
    onState?.("open");
    const parser = createParser({
      onEvent(message) {
        delay = FIRST_DELAY;
        if (message.event === event && !signal.aborted) onEvent(JSON.parse(message.data));
      },
    });
    await stream.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: parser.feed }));
  }

  function close() {
    attempt.abort();
    clearTimeout(timer);
  }

  async function connect() {
    close();
    if (document.hidden || !useToken.getState()) return;
    const { signal } = (attempt = new AbortController());
    const error: unknown = await read(signal).catch((error) => error);
    if (signal.aborted) return;
    onState?.("closed");
    if (isApiError(error) && error.code !== "unreachable") onRefused?.(error);
    timer = setTimeout(connect, delay);
    delay = Math.min(delay * 2, LONGEST_DELAY);
  }

  void connect();
  document.addEventListener("visibilitychange", connect);
  const unsubscribe = useToken.subscribe(connect);
  return () => {
    close();
    unsubscribe();
    document.removeEventListener("visibilitychange", connect);
  };
}
