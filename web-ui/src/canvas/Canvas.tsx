import { EmptyState } from "../ui";

export default function Canvas() {
  return <EmptyState title="Canvas" />;
}
