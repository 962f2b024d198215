import { EmptyState } from "../ui";

export default function DeadLettersView() {
  return <EmptyState title="DeadLettersView" />;
}
