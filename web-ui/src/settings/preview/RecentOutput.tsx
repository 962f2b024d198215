import { useQuery } from "@tanstack/react-query";
import { Play, Radio, RefreshCw } from "lucide-react";

import { api, body } from "../../api";
import SaveCaseButton from "../../data/SaveCaseButton";
import { control, useFlow, useFlowName } from "../../flow";
import { CollapseDock } from "../../shell/panels";
import { Button, EmptyState, ErrorState, IconButton, Loading } from "../../ui";
import { applyDraft } from "../draft/apply";
import { Outputs } from "./Outputs";
import styles from "./preview.module.css";
import { Side } from "./Side";

/** For a source that takes its data from outside, and so cannot be tried: what it has really brought in. */
export function RecentOutput({ name }: { name: string }) {
  const flow = useFlowName();
  const isStopped = useFlow((flow) => flow.processors[name]?.is_stopped);
  const query = { processor: name, limit: 20 };
  const { data, error, refetch, isFetching } = useQuery({
    queryKey: ["recent output", flow, name],
    queryFn: async () => {
      const { events } = await body(api.GET("/api/flows/{flow}/history", { params: { path: { flow }, query } }));
      return events.flatMap(({ outputs }) => outputs);
    },
    refetchInterval: ({ state }) => state.data?.length === 0 && 2000,
    gcTime: 0,
  });

  if (data?.length) {
    return (
      <Outputs
        outputs={data}
        total={data.length}
        notice={<p className={styles.hint}>What it brought in lately, newest first.</p>}
        viewerActions={(file) => <SaveCaseButton processor={name} file={file} />}
        actions={
          <>
            <IconButton
              size="sm"
              icon={RefreshCw}
              label="Get newer output"
              busy={isFetching}
              onClick={() => refetch()}
            />
            <CollapseDock />
          </>
        }
      />
    );
  }
  const start = (
    <Button variant="primary" icon={Play} onClick={async () => (await applyDraft(name)) && control("start", [name])}>
      Start it
    </Button>
  );
  return (
    <Side title="Output" actions={<CollapseDock />}>
      {error ? (
        <ErrorState error={error} retry={refetch} />
      ) : data ? (
        <EmptyState icon={Radio} title="Nothing has come in yet" action={isStopped && start}>
          Its data comes from outside, and shows here once it is running and some arrives.
        </EmptyState>
      ) : (
        <Loading />
      )}
    </Side>
  );
}
