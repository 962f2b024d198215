import { useQuery } from "@tanstack/react-query";
import { lazy, Suspense } from "react";

import { api, body } from "../api";
import { ErrorState, Loading } from "../ui";
import styles from "./HourChart.module.css";
import { useFlowName } from "./store";

const Plots = lazy(() => import("./Plots"));

/** The last hour of a processor, of the queue between `from` and `to`, or with neither of the whole flow. */
export function HourChart(query: { processor?: string; from?: string; to?: string }) {
  const flow = useFlowName();
  const { data, error, refetch } = useQuery({
    queryKey: ["chart", flow, query],
    queryFn: () => body(api.GET("/api/flows/{flow}/chart", { params: { path: { flow }, query } })),
    refetchInterval: 5000,
  });
  const waiting = error ? <ErrorState error={error} retry={refetch} /> : <Loading />;
  return (
    <div className={styles.chart}>
      <Suspense fallback={waiting}>{data ? <Plots chart={data} isWire={Boolean(query.from)} /> : waiting}</Suspense>
    </div>
  );
}
