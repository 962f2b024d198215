import { queryOptions } from "@tanstack/react-query";

import { api, body, isApiError, queryClient, type Schema } from "../../api";
import { confirm, downloadText, plural, toast } from "../../ui";

export const flowsQuery = queryOptions({ queryKey: ["flows"], queryFn: () => body(api.GET("/api/flows")) });

const refreshFlows = () => queryClient.invalidateQueries(flowsQuery);

export async function exportFlow(flow: string) {
  const { text } = await body(api.GET("/api/flows/{flow}", { params: { path: { flow } } }));
  downloadText(text, `${flow}.yaml`);
}

export async function controlFlow(flow: string, action: Schema["Action"]) {
  await api.POST("/api/flows/{flow}/control", { params: { path: { flow } }, body: { action } });
  await refreshFlows();
}

export async function deleteFlow(flow: string, held: number): Promise<void> {
  const loss = held > 0 ? ` The ${plural(held, "FlowFile")} that it holds will be discarded.` : "";
  const message = `It stops, and its revisions and state go with it.${loss} This cannot be undone.`;
  const action = held > 0 ? "Discard data and delete" : "Delete flow";
  if (!(await confirm({ title: `Delete ${flow}?`, message, action, danger: true }))) return;
  try {
    await api.DELETE("/api/flows/{flow}", { params: { path: { flow }, query: { discard: held > 0 } } });
  } catch (error) {
    if (!isApiError(error, "holds_data")) throw error;
    return deleteFlow(
      flow,
      error.queues.reduce((sum, queue) => sum + queue.count, 0),
    );
  }
  queryClient.removeQueries({ predicate: ({ queryKey }) => queryKey.slice(1).includes(flow) });
  toast(`Deleted \`${flow}\`.`);
  await refreshFlows();
}
