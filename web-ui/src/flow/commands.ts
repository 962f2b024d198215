import { create } from "zustand";

import { api, body, isApiError, type Schema } from "../api";
import { toast, toastError } from "../ui";
import { askLeftovers } from "./LeftoversDialog";
import { acceptFlow, getFlow, useOpenFlow } from "./store";

export type Edit = Schema["Edit"];
type Outcome = Schema["Outcome"];
type Params = { path: { flow: string } };
type Request = (params: Params, leftovers?: Schema["Leftovers"]) => Promise<{ data?: Outcome }>;

/** The revisions that this tab made in the open flow, last on top. Undoing one makes another, which redo undoes. */
export const useUndoStacks = create(() => ({ undo: [] as number[], redo: [] as number[] }));

useOpenFlow.subscribe(({ name }, before) => {
  if (name !== before.name) useUndoStacks.setState(useUndoStacks.getInitialState());
});

let lastTurn: Promise<unknown> = Promise.resolve();

/** Commands run one at a time, so that each sees what the one before did. */
function inTurn<T>(work: (params: Params) => Promise<T>): Promise<T> {
  const params = { path: { flow: getFlow().name } };
  const turn = lastTurn.then(() => work(params));
  lastTurn = turn.catch(() => {});
  return turn;
}

/** Resolves once the commands given so far have had their answers. */
export const commandsDone = () => lastTurn;

const isOpen = (params: Params) => useOpenFlow.getState().name === params.path.flow;

async function send(request: Request, params: Params, leftovers?: Schema["Leftovers"]): Promise<Outcome | undefined> {
  try {
    const outcome = await body(request(params, leftovers));
    acceptFlow(outcome.flow);
    return outcome;
  } catch (error) {
    if (!isApiError(error, "holds_data") || leftovers || !isOpen(params)) throw error;
    const chosen = await askLeftovers(error.queues);
    return chosen && send(request, params, chosen);
  }
}

function change(request: Request) {
  return inTurn(async (params) => {
    const outcome = await send(request, params);
    if (outcome?.changed && isOpen(params)) {
      useUndoStacks.setState(({ undo }) => ({ undo: [...undo, outcome.flow.revision], redo: [] }));
    }
    return outcome;
  });
}

export interface EditOptions {
  /** The revision that a form was filled from. By default the edits apply to the flow as this tab now has it. */
  base?: number;
  summary?: string;
  /** Where data goes if the edit removes its queue, so that the user is not asked. */
  leftovers?: Schema["Leftovers"];
}

/** Gives `undefined` if the user backs out when asked where data should go. A refusal throws an `ApiError`. */
export function edit(edits: Edit[], { base, summary, leftovers: given }: EditOptions = {}) {
  return change((params, leftovers = given) => {
    const present = isOpen(params) ? useOpenFlow.getState().flow?.revision : undefined;
    return api.PATCH("/api/flows/{flow}", { params, body: { edits, base: base ?? present, summary, leftovers } });
  });
}

const toasting = <T>(work: Promise<T>) => work.catch((error) => void toastError(error));

/** As `edit`, but a refusal is shown as a toast and gives `undefined`. */
export const tryEdit = (edits: Edit[], options?: EditOptions) => toasting(edit(edits, options));

export function replaceText(text: string, { base }: { base: number | undefined }) {
  return change((params, leftovers) =>
    api.PUT("/api/flows/{flow}", { params, body: { text, base, draft: true, leftovers } }),
  );
}

const revert =
  (how: "undo" | "restore", number: number): Request =>
  ({ path }, leftovers) =>
    api.POST(`/api/flows/{flow}/revisions/{number}/${how}`, {
      params: { path: { ...path, number } },
      body: { leftovers },
    });

export const revertRevision = (how: "undo" | "restore", number: number) => toasting(change(revert(how, number)));

async function step(from: "undo" | "redo", to: "undo" | "redo", params: Params) {
  const number = useUndoStacks.getState()[from].at(-1);
  if (number === undefined || !isOpen(params)) return;
  const drop = () => useUndoStacks.setState((stacks) => ({ [from]: stacks[from].filter((it) => it !== number) }));
  try {
    const outcome = await send(revert("undo", number), params);
    if (!outcome || !isOpen(params)) return;
    drop();
    if (outcome.changed) useUndoStacks.setState((stacks) => ({ [to]: [...stacks[to], outcome.flow.revision] }));
    else toast(`There was nothing left to ${from} in that change.`);
  } catch (error) {
    // It would be refused every time, and bar the way to those before it.
    if (isApiError(error, "conflict", "invalid", "not_found")) drop();
    toastError(error);
  }
}

export const undo = () => inTurn((params) => step("undo", "redo", params));
export const redo = () => inTurn((params) => step("redo", "undo", params));

/** With no names, the whole flow. A refusal is shown as a toast. */
export function control(action: Schema["Action"], names: string[] = []) {
  return toasting(
    inTurn((params) =>
      body(api.POST("/api/flows/{flow}/control", { params, body: { action, names } })).then(acceptFlow),
    ),
  );
}
