import { api, body, type Schema } from "../../api";
import { getFlow, wiresOf, type Flow } from "../../flow";
import { confirm, Message, toast, toastError } from "../../ui";

/** The processors that a relationship leads to, through any ports. */
export function targetsOf(flow: Flow, processor: string, relationship: string) {
  const connections = [...wiresOf(flow).values()].flatMap((wire) => (wire.from === processor ? wire.connections : []));
  return [...new Set(connections.filter((it) => it.relationships.includes(relationship)).map(({ to }) => to))];
}

export async function replay({ handle }: Schema["FlowFileView"], processors: string[]) {
  const names = processors.map((name) => `\`${name}\``).join(" and ");
  const message = (
    <Message text={`A copy goes into ${names} and on through the flow as it is now. Sinks will really send it.`} />
  );
  if (!(await confirm({ title: "Replay this FlowFile?", message, action: "Replay" }))) return;
  const params = { path: { flow: getFlow().name } };
  try {
    for (const to of processors) await body(api.POST("/api/flows/{flow}/replay", { params, body: { handle, to } }));
    toast(`Replayed into ${names}.`);
  } catch (error) {
    toastError(error);
  }
}
