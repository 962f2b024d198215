import type { Wire } from "../flow";
import { InspectorHeader } from "../shell/panels";
import { Panel } from "../ui";

export default function WireInspector({ wire }: { wire: Wire }) {
  return (
    <Panel>
      <InspectorHeader title={`${wire.from} → ${wire.to}`} />
    </Panel>
  );
}
