import type { Wire } from "../flow";
import { DockHeader } from "../shell/panels";
import { Panel } from "../ui";

export default function WireDock({ wire }: { wire: Wire }) {
  return (
    <Panel>
      <DockHeader title={`${wire.from} → ${wire.to}`} />
    </Panel>
  );
}
