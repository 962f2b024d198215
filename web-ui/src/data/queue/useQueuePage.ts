import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { useFlowName } from "../../flow";
import { QUEUED } from "./actions";
import { listQueue } from "./requests";

export interface Listing {
  queue: number;
  /** Only the dead letters with this pattern. */
  cause?: string;
  /** Differs whenever what is listed may have changed. */
  stamp: string;
}

const PAGE = 50;
const REFRESH_AFTER = 2000;

/** A page of a queue. It is fetched again only while it is out of date, and then at a steady pace. */
export function useQueuePage({ queue: id, cause, stamp }: Listing) {
  const flow = useFlowName();
  const [turned, setTurned] = useState<{ after: string; skipped: number }[]>([]);
  const { after, skipped = 0 } = turned.at(-1) ?? {};
  const query = useQuery({
    queryKey: [QUEUED, flow, id, cause, after],
    async queryFn({ signal }) {
      return { ...(await listQueue({ flow, id }, { after, cause, limit: PAGE }, signal)), stamp, skipped };
    },
    refetchInterval: ({ state }) => state.data?.stamp !== stamp && REFRESH_AFTER,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const page = query.isPlaceholderData ? undefined : query.data;
  const next = page?.next && { after: page.next, skipped: skipped + page.items.length };
  return {
    query,
    turnBack: turned.length > 0 ? () => setTurned(turned.slice(0, -1)) : undefined,
    turnOn: next ? () => setTurned([...turned, next]) : undefined,
  };
}
