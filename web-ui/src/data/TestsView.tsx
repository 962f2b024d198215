import { EmptyState } from "../ui";

export default function TestsView() {
  return <EmptyState title="TestsView" />;
}
