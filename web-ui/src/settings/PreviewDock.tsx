import { DockHeader } from "../shell/panels";
import { Panel } from "../ui";

export default function PreviewDock({ name }: { name: string }) {
  return (
    <Panel>
      <DockHeader title={name} />
    </Panel>
  );
}
