import { Inbox, Radio, Unplug } from "lucide-react";
import { useState } from "react";

import { useStatus, wireKey, type Connection, type Wire } from "../flow";
import { CollapseDock } from "../shell/panels";
import { Badge, EmptyState, formatCount, Message, Select, Tabs } from "../ui";
import { WaitingFiles } from "./queue/WaitingFiles";
import { Tap } from "./tap/Tap";

const keyOf = ({ from, to }: Connection) => wireKey(from, to);

function Dock({ wire }: { wire: Wire }) {
  const queues = useStatus((status) => status.connections);
  const countOf = (connection: Connection) => queues.get(keyOf(connection))?.count ?? 0;
  const [waiting] = useState(() => wire.connections.find(countOf));
  const [tab, setTab] = useState<"tap" | "queue">(waiting ? "queue" : "tap");
  const [chosen, setChosen] = useState(waiting && keyOf(waiting));
  const connection = wire.connections.find((it) => keyOf(it) === chosen) ?? wire.connections[0];
  const queue = connection && queues.get(keyOf(connection));

  function renderTab() {
    if (!connection) {
      return (
        <EmptyState icon={Unplug} title="Nothing can pass here yet">
          Connect its port, so that it leads from one processor to another.
        </EmptyState>
      );
    }
    if (tab === "tap") return <Tap key={keyOf(connection)} connection={connection} />;
    if (queue?.count) return <WaitingFiles key={queue.id} queue={queue} />;
    return (
      <EmptyState icon={Inbox} title="Nothing is waiting">
        <Message text={`FlowFiles wait here while \`${connection.to}\` is stopped or busy.`} />
      </EmptyState>
    );
  }

  const queueLabel = <>Queue {queue?.count ? <Badge tone="accent">{formatCount(queue.count)}</Badge> : null}</>;
  const options = wire.connections.map((it) => ({
    value: keyOf(it),
    label: `${it.from} → ${it.to} (${formatCount(countOf(it))})`,
  }));
  return (
    <Tabs
      label="Data on this wire"
      value={tab}
      onChange={setTab}
      tabs={[
        { value: "tap", label: "Tap", icon: Radio },
        { value: "queue", label: queueLabel, icon: Inbox },
      ]}
      actions={
        <>
          {connection && options.length > 1 && (
            <Select aria-label="Connection" value={keyOf(connection)} onChange={setChosen} options={options} />
          )}
          <CollapseDock />
        </>
      }
    >
      {renderTab()}
    </Tabs>
  );
}

export default function WireDock({ wire }: { wire: Wire }) {
  // Which tab opens depends on the figures, which come a moment after the flow.
  const hasFigures = useStatus((status) => status.queues.length > 0);
  return <Dock key={String(hasFigures)} wire={wire} />;
}
