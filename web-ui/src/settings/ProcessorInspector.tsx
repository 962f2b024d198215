import { InspectorHeader } from "../shell/panels";
import { Panel } from "../ui";

export default function ProcessorInspector({ name }: { name: string }) {
  return (
    <Panel>
      <InspectorHeader title={name} />
    </Panel>
  );
}
