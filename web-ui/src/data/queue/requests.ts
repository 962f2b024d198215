import { api, body, isApiError, type Schema } from "../../api";

/** An inbox stops being a queue once it has drained, which can happen while it is on the screen. */
const orIfDrained = <T>(answer: Promise<T>, nothing: T) =>
  answer.catch((error) => (isApiError(error, "not_found") ? nothing : Promise.reject(error)));

export function listQueue(
  path: { flow: string; id: number },
  query: { after?: string; cause?: string; limit: number },
  signal?: AbortSignal,
) {
  const page = body(api.GET("/api/flows/{flow}/queues/{id}", { params: { path, query }, signal }));
  return orIfDrained(page, { items: [] });
}

/** Gives how many FlowFiles were moved or deleted. */
export async function takeFromQueues(how: "move" | "delete", flow: string, ids: number[], what: Schema["MoveFiles"]) {
  let count = 0;
  for (const id of ids) {
    const answer = api.POST(`/api/flows/{flow}/queues/{id}/${how}`, { params: { path: { flow, id } }, body: what });
    count += (await orIfDrained(body(answer), { count: 0 })).count;
  }
  return count;
}
