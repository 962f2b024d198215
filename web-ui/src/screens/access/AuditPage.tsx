import { useInfiniteQuery } from "@tanstack/react-query";
import { RefreshCw, ScrollText } from "lucide-react";
import { useState } from "react";

import { api, body, type Schema } from "../../api";
import {
  Badge,
  Button,
  Card,
  EmptyState,
  formatDateTime,
  IconButton,
  Loaded,
  Message,
  Page,
  SearchInput,
  Table,
} from "../../ui";
import styles from "./access.module.css";

function Entries({ entries }: { entries: Schema["AuditEntry"][] }) {
  return (
    <Table label="Audit trail" columns={["Time", "Who", "Action", "Flow", "Detail"]}>
      <tbody>
        {entries.map(({ number, at, who, action, flow, detail }) => (
          <tr key={number}>
            <td className="muted">
              <span className="numeric">{formatDateTime(at)}</span>
            </td>
            <td>{who}</td>
            <td>
              <Badge tone={action.startsWith("failed") ? "danger" : "neutral"}>{action}</Badge>
            </td>
            <td>{flow}</td>
            <td className="truncate muted" title={detail}>
              <Message text={detail} />
            </td>
          </tr>
        ))}
      </tbody>
    </Table>
  );
}

export default function AuditPage() {
  const [filter, setFilter] = useState("");
  const trail = useInfiniteQuery({
    queryKey: ["audit"],
    queryFn: ({ pageParam }) => body(api.GET("/api/audit", { params: { query: { before: pageParam, limit: 200 } } })),
    initialPageParam: undefined as number | undefined,
    getNextPageParam: (page) => page.next,
    select: ({ pages }) => pages.flatMap((page) => page.entries),
    gcTime: 0,
  });
  const matches = ({ who, action, flow, detail }: Schema["AuditEntry"]) =>
    [who, action, flow, detail].join(" ").toLowerCase().includes(filter.trim().toLowerCase());

  return (
    <Page
      title="Audit trail"
      description="Who signed in, changed a flow or looked at its data. Newest first."
      actions={
        <>
          <SearchInput
            aria-label="Filter"
            placeholder="Filter"
            value={filter}
            onChange={(event) => setFilter(event.target.value)}
          />
          <IconButton icon={RefreshCw} label="Refresh" busy={trail.isRefetching} onClick={() => trail.refetch()} />
        </>
      }
    >
      <Card>
        <Loaded query={trail}>
          {(entries) =>
            entries.some(matches) ? (
              <Entries entries={entries.filter(matches)} />
            ) : (
              <EmptyState icon={ScrollText} title={filter ? "Nothing matches" : "Nothing has happened yet"}>
                {trail.hasNextPage && `Only the newest ${entries.length} entries are loaded.`}
              </EmptyState>
            )
          }
        </Loaded>
      </Card>
      {trail.hasNextPage && (
        <Button className={styles.more} busy={trail.isFetchingNextPage} onClick={() => trail.fetchNextPage()}>
          Load older entries
        </Button>
      )}
    </Page>
  );
}
