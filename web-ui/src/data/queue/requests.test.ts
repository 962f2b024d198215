import { expect, test, vi } from "vitest";

const [DRAINED, HOLDING, BROKEN] = [1, 2, 3];

vi.stubGlobal("location", new URL("http://127.0.0.1/"));
vi.stubGlobal("localStorage", { getItem: () => "token" });
vi.stubGlobal("window", new EventTarget());
vi.stubGlobal("fetch", async ({ url }: Request) => {
  if (url.includes(`/queues/${HOLDING}`)) return Response.json({ count: 5 });
  const [status, code] = url.includes(`/queues/${DRAINED}`) ? [404, "not_found"] : [500, "internal"];
  return Response.json({ code, message: code }, { status });
});
// The client reads those as it loads.
const { listQueue, takeFromQueues } = await import("./requests");

const list = (id: number) => listQueue({ flow: "f", id }, { limit: 1 });
const retry = (...ids: number[]) => takeFromQueues("move", "f", ids, { files: { select: "all" } });

test("a queue that has drained is empty, and keeps nothing in other queues from being retried", async () => {
  expect(await list(DRAINED)).toEqual({ items: [] });
  expect(await retry(DRAINED, HOLDING)).toBe(5);
});

test("any other refusal is an error", async () => {
  await expect(list(BROKEN)).rejects.toThrow("internal");
  await expect(retry(HOLDING, BROKEN)).rejects.toThrow("internal");
});
