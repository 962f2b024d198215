import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { History, RefreshCw, SearchX } from "lucide-react";
import { useMemo, useState } from "react";

import { api, body, type Schema } from "../api";
import { navigate, setParams, useFlowName, useParam, viewHref } from "../flow";
import {
  Button,
  EmptyState,
  ErrorBoundary,
  ErrorState,
  formatDateTime,
  formatNumber,
  Loading,
  Panel,
  plural,
  Split,
  useDebounced,
} from "../ui";
import { fileOf } from "./history/describe";
import { EventTable } from "./history/EventTable";
import { clearFilters, Filters, useFilters } from "./history/Filters";
import { TrailPanel } from "./history/TrailPanel";
import styles from "./lists.module.css";

const PAGE = 100;
const TYPING_PAUSE = 250;

function useEvents() {
  const flow = useFlowName();
  const { processor, failed, ...typed } = useFilters();
  const [attribute, value] = [useDebounced(typed.attribute, TYPING_PAUSE), useDebounced(typed.value, TYPING_PAUSE)];
  const filters = { processor, failed, attribute, value };
  // A new key, since a refetch would also fetch every older page again.
  const [refreshes, setRefreshes] = useState(0);
  const query = useInfiniteQuery({
    queryKey: ["history", flow, filters, refreshes],
    queryFn({ pageParam: before, signal }) {
      const params = { path: { flow }, query: { ...filters, before, limit: PAGE } };
      return body(api.GET("/api/flows/{flow}/history", { params, signal }));
    },
    initialPageParam: undefined as string | undefined,
    getNextPageParam: ({ next }) => next,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return { query, isFiltered: Object.values(filters).some(Boolean), refresh: () => setRefreshes(refreshes + 1) };
}

function coverageOf({ since, rate, unrecorded }: Schema["HistoryPage"]) {
  const reach = since ? `Goes back to ${formatDateTime(since)}.` : "";
  if (unrecorded === 0) return reach;
  const missed = `${plural(unrecorded, "FlowFile")} went unrecorded`;
  return `${reach} Above ${formatNumber(rate)} a second it keeps a sample, and ${missed}. Failures are always kept.`;
}

export default function HistoryView() {
  const { query, isFiltered, refresh } = useEvents();
  const chosen = useParam("event");
  const pages = query.data?.pages;
  const events = useMemo(() => pages?.flatMap((page) => page.events) ?? [], [pages]);
  const attributes = useMemo(
    () => [...new Set(events.flatMap((event) => Object.keys(fileOf(event)?.attributes ?? {})))].sort(),
    [events],
  );
  const older = query.hasNextPage && (
    <Button busy={query.isFetchingNextPage} onClick={() => query.fetchNextPage()}>
      {isFiltered ? "Search further back" : "Load older events"}
    </Button>
  );

  function renderEvents() {
    if (query.error) return <ErrorState error={query.error} retry={refresh} />;
    if (!pages) return <Loading />;
    if (events.length > 0) {
      return (
        <>
          <EventTable events={events} chosen={chosen} onChoose={(event) => setParams({ event })} />
          {older && <div className={styles.more}>{older}</div>}
        </>
      );
    }
    if (!isFiltered) {
      const canvas = <Button onClick={() => navigate(viewHref("canvas"))}>Go to the canvas</Button>;
      return (
        <EmptyState icon={History} title="Nothing has happened yet" action={older || canvas}>
          Start the flow, and each step that a FlowFile takes is listed here.
        </EmptyState>
      );
    }
    const clear = <Button onClick={clearFilters}>Clear the filters</Button>;
    return (
      <EmptyState
        icon={SearchX}
        title={older ? "No recent event matches" : "No event matches"}
        action={
          <>
            {older}
            {clear}
          </>
        }
      >
        The search looks at attributes, not content. With an attribute named, the whole value must match.
      </EmptyState>
    );
  }

  const trail = chosen && (
    <ErrorBoundary key={chosen}>
      <TrailPanel event={chosen} onClose={() => setParams({ event: "" })} />
    </ErrorBoundary>
  );
  return (
    <Split
      id="history"
      label="Resize the trail"
      side="bottom"
      initial={Math.round(innerHeight * 0.56)}
      min={240}
      pane={trail}
    >
      <Panel>
        <Filters attributes={attributes}>
          <div className={styles.end}>
            {isFiltered && (
              <Button variant="ghost" onClick={clearFilters}>
                Clear
              </Button>
            )}
            <Button icon={RefreshCw} busy={query.isPlaceholderData} onClick={refresh}>
              Refresh
            </Button>
          </div>
        </Filters>
        <div className={styles.scroller}>{renderEvents()}</div>
        {pages?.[0] && (
          <div className={styles.footer}>
            <span className="truncate">{coverageOf(pages[0])}</span>
            {!chosen && events.length > 0 && <span className={styles.end}>Choose an event to see its trail.</span>}
          </div>
        )}
      </Panel>
    </Split>
  );
}
