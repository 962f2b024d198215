import { useQuery } from "@tanstack/react-query";
import { useEffect, useMemo, useState } from "react";

import { api, body, listen } from "../../api";
import { useFlowName, type Connection } from "../../flow";
import { MOST_ROWS, withHistory, type TapRow } from "./rows";

const SHOW_EVERY = 500;

/** The last FlowFiles to enter a connection, newest first. */
export function useTap({ from, relationships: wanted }: Connection) {
  const flow = useFlowName();
  const relationships = wanted.join(",");
  const [seen, setSeen] = useState<TapRow[]>([]);
  const [state, setState] = useState<"connecting" | "open" | "closed">("connecting");
  const [refusal, setRefusal] = useState<unknown>();

  useEffect(() => {
    // To the server, no relationships means all of them.
    if (!relationships) return;
    let arrived: TapRow[] = [];
    const timer = setInterval(() => {
      const fresh = arrived.reverse();
      arrived = [];
      if (fresh.length > 0) setSeen((seen) => [...fresh, ...seen].slice(0, MOST_ROWS));
    }, SHOW_EVERY);
    const params = { path: { flow }, query: { from, relationships } };
    const stop = listen<TapRow>({
      request: (options) => api.GET("/api/flows/{flow}/tap", { params, ...options }),
      event: "file",
      onEvent: (row) => arrived.push(row),
      onState(state) {
        setState(state);
        setRefusal(undefined);
      },
      onRefused: setRefusal,
    });
    return () => {
      clearInterval(timer);
      stop();
    };
  }, [flow, from, relationships]);

  const history = useQuery({
    queryKey: ["tap", flow, from],
    queryFn: ({ signal }) =>
      body(api.GET("/api/flows/{flow}/history", { params: { path: { flow }, query: { processor: from } }, signal })),
    gcTime: 0,
  });
  const rows = useMemo(() => withHistory(seen, history.data?.events ?? [], wanted), [seen, history.data, wanted]);
  return { rows, state, refusal, isLoading: history.isPending };
}
