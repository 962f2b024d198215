import { FlowPage } from "../shell/FlowPage";
import { EmptyState } from "../ui";
import { useRoute } from "./router";

export function App() {
  const page = useRoute(({ path }) => path[0]);
  const name = useRoute(({ path }) => path[1]);
  const view = useRoute(({ path }) => path[2] ?? "canvas");
  if (page === "flows" && name) return <FlowPage key={name} name={name} view={view} />;
  return <EmptyState title="Open #/flows/NAME" />;
}
