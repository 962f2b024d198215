import { EmptyState } from "../ui";

export default function HistoryView() {
  return <EmptyState title="HistoryView" />;
}
