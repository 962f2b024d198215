import { api, body, type Schema } from "../../api";
import { getFlow, navigate, viewHref } from "../../flow";
import { toastError } from "../../ui";

/** Opens the history at the last thing that happened to a FlowFile. */
export async function showTrail({ uuid }: Schema["FlowFileView"]) {
  const search = { attribute: "uuid", value: uuid };
  const params = { path: { flow: getFlow().name }, query: { ...search, limit: 1 } };
  await body(api.GET("/api/flows/{flow}/history", { params })).then(
    ({ events }) => navigate(viewHref("history", { ...search, event: events[0]?.id })),
    toastError,
  );
}
