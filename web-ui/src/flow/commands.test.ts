import { beforeEach, expect, test, vi } from "vitest";

import type { Schema } from "../api";
import { edit, redo, undo, useUndoStacks } from "./commands";
import { acceptFlow, getFlow, useOpenFlow } from "./store";

/** It notes each request, and makes a revision of it unless a refusal is next in `refusals`. */
const server = vi.hoisted(() => ({
  revision: 1,
  requests: [] as string[],
  refusals: [] as string[],
  leftovers: undefined as unknown,
}));

const view = (revision: number) => ({ name: "buses", revision, generation: revision }) as Schema["FlowView"];

vi.mock("../api", () => {
  type Options = { params: { path: { number?: number } }; body: Schema["EditFlow"] };
  async function answer(_: string, { params: { path }, body }: Options) {
    const what = path.number ? `undo ${path.number}` : `edit on ${body.base}`;
    server.requests.push(body.leftovers ? `${what}, ${body.leftovers.to}` : what);
    const code = server.refusals.shift();
    if (code) throw { code };
    return { flow: view(++server.revision), changed: true };
  }
  const isApiError = (error: { code: string }, ...codes: string[]) => codes.includes(error.code);
  const catalog = { catalogQuery: {}, queryClient: { getQueryData() {} } };
  return { api: { PATCH: answer, POST: answer }, body: (call: unknown) => call, isApiError, ...catalog };
});
vi.mock("../ui", () => ({ toast() {}, toastError() {} }));
vi.mock("./LeftoversDialog", () => ({ askLeftovers: async () => server.leftovers }));

beforeEach(() => {
  Object.assign(server, { revision: 1, requests: [], refusals: [], leftovers: undefined });
  useOpenFlow.setState({}, true);
  useOpenFlow.setState({ name: "buses" });
  acceptFlow(view(1));
});

test("commands that are given at once run in order, each on what the last made", async () => {
  await Promise.all([edit([]), edit([]), undo(), undo(), redo(), edit([]), redo()]);
  expect(server.requests).toEqual(["edit on 1", "edit on 2", "undo 3", "undo 2", "undo 5", "edit on 6"]);
  expect(useUndoStacks.getState()).toEqual({ undo: [6, 7], redo: [] });
});

test.each([
  [{ to: "discard" }, ["edit on 1", "edit on 1, discard"], 2],
  [undefined, ["edit on 1"], 1],
])("an edit that strands data is repeated with the answer %j, or dropped", async (leftovers, requests, revision) => {
  Object.assign(server, { refusals: ["holds_data"], leftovers });
  await edit([]);
  expect([server.requests, getFlow().revision]).toEqual([requests, revision]);
});

test("a refusal reaches the caller, and does not hold up the next edit", async () => {
  server.refusals = ["conflict"];
  await expect(edit([])).rejects.toEqual({ code: "conflict" });
  expect((await edit([]))?.flow.revision).toBe(2);
});

test.each([
  ["conflict", [2]],
  ["unreachable", [2, 3]],
])("an undo that fails with %s leaves %j to undo", async (code, left) => {
  await Promise.all([edit([]), edit([])]);
  server.refusals = [code];
  await undo();
  expect(useUndoStacks.getState().undo).toEqual(left);
});

test("a late answer, or one about another flow, is ignored", () => {
  [view(5), view(4), { ...view(9), name: "trains" }].forEach(acceptFlow);
  expect(getFlow().revision).toBe(5);
});
