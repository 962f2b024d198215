import { useQuery } from "@tanstack/react-query";
import { RefreshCw, X } from "lucide-react";
import { useMemo, useState } from "react";

import { api, body } from "../../api";
import { useFlowName } from "../../flow";
import { Callout, ErrorState, IconButton, Loading, Panel, PanelHeader, plural, Split } from "../../ui";
import { StepDetail } from "./StepDetail";
import { Timeline } from "./Timeline";
import { orderTrail } from "./trail";

export function TrailPanel({ event, onClose }: { event: string; onClose: () => void }) {
  const flow = useFlowName();
  const { data, error, refetch } = useQuery({
    queryKey: ["trail", flow, event],
    queryFn: ({ signal }) =>
      body(api.GET("/api/flows/{flow}/history/{event}/trail", { params: { path: { flow, event } }, signal })),
    gcTime: 0,
  });
  const steps = useMemo(() => orderTrail(data?.events ?? []), [data]);
  const [chosen, setChosen] = useState(event);
  const step = steps.find(({ event }) => event.id === chosen) ?? steps[0];
  const close = <IconButton icon={X} label="Close the trail" onClick={onClose} />;

  if (error || !step) {
    return (
      <Panel>
        <PanelHeader title="Trail" actions={close} />
        {error ? <ErrorState error={error} retry={refetch} /> : <Loading />}
      </Panel>
    );
  }
  const timeline = (
    <Panel>
      <PanelHeader
        title="Trail"
        actions={<IconButton icon={RefreshCw} label="Refresh the trail" onClick={() => refetch()} />}
      >
        <span className="muted">{plural(steps.length, "step")}</span>
      </PanelHeader>
      {data?.truncated && <Callout banner>This trail is long, and only a part is shown.</Callout>}
      <Timeline steps={steps} chosen={step.event.id} onChoose={setChosen} />
    </Panel>
  );
  return (
    <Split id="trail" label="Resize the timeline" side="left" initial={380} min={260} pane={timeline}>
      <StepDetail event={step.event} close={close} />
    </Split>
  );
}
