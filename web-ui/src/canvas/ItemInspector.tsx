import type { Selected } from "../flow";
import { InspectorHeader } from "../shell/panels";
import { Panel } from "../ui";

export default function ItemInspector({ items }: { items: Selected[] }) {
  return (
    <Panel>
      <InspectorHeader title={`${items.length} selected`} />
    </Panel>
  );
}
