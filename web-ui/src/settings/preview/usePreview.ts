import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";

import { api, body, useSession, type Schema } from "../../api";
import { FIRST_BYTES, useContent } from "../../data/viewer/useContent";
import { commandsDone, getFlow, useFlow, useFlowName, wiresOf, type Flow } from "../../flow";
import { useDebounced } from "../../ui";
import type { Seen } from "../code/complete";
import { fieldsOf } from "../code/paths";
import { draftEdits } from "../draft/apply";
import { useDraft } from "../draft/store";
import { parseTree } from "../form/json";
import { useChosen } from "./chosen";

/** The processors that lead straight to `name`, through any ports. */
export function sendersTo(flow: Flow, name: string) {
  const connections = [...wiresOf(flow).values()].flatMap((wire) => wire.connections);
  return [...new Set(connections.filter(({ to }) => to === name).map(({ from }) => from))];
}

/** An edit that is on its way may rename or delete the processor, and the server would then not know it. */
async function onceSettled(processor: string) {
  await commandsDone();
  if (!getFlow().processors[processor]) throw new Error(`\`${processor}\` is no longer in the flow.`);
}

const WHILE_EMPTY = 2000;
/** Sooner than the server forgets their handles. */
const BEFORE_EXPIRY = 10 * 60_000;

export function useSamples(processor: string) {
  const flow = useFlowName();
  const revision = useFlow((flow) => flow.revision);
  const hasSenders = useFlow((flow) => sendersTo(flow, processor).length > 0);
  const isSource = useFlow((flow) => flow.processors[processor]?.is_source);
  const { index, wanted, written, isWriting } = useChosen(processor);
  const query = useQuery({
    queryKey: ["samples", flow, processor, revision],
    async queryFn() {
      await onceSettled(processor);
      return body(api.GET("/api/flows/{flow}/samples", { params: { path: { flow }, query: { processor } } }));
    },
    enabled: useSession().canEdit,
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (hasSenders && state.data?.length === 0 ? WHILE_EMPTY : BEFORE_EXPIRY),
    gcTime: 0,
  });
  // A source's history holds the ticks of its schedule and what it gave, and neither is an input to try.
  const isOwnWork = ({ origin }: Schema["Sample"]) => isSource && !hasSenders && origin === "history";
  const samples = query.data?.filter((sample) => !isOwnWork(sample)) ?? [];
  const lastGiven = query.data?.find((sample) => isOwnWork(sample) && sample.file.size > 0);
  const preferred = samples.findIndex(({ file }) => wanted !== undefined && wanted in file.attributes);
  const position = Math.max(0, Math.min(index ?? preferred, samples.length - 1));
  const own = isWriting ? written : undefined;
  const sample = own ? undefined : samples[position];
  const handle = sample?.file.handle;
  const settled = useDebounced(own, 250);
  const input = useMemo(
    (): Schema["Input"] | undefined => (own ? (settled ?? own) : handle ? { handle } : undefined),
    [own, settled, handle],
  );
  return { query, samples, position, sample, own, input, lastGiven };
}

export type Samples = ReturnType<typeof useSamples>;

function fieldsIn(text: string | undefined) {
  try {
    return text ? fieldsOf(parseTree(text)) : [];
  } catch {
    return [];
  }
}

/** The attributes of all the samples, with the chosen one's values, and the fields of that one. */
export function useSeen({ samples, sample, own }: Samples): Seen {
  const fetched = useContent(sample?.file, FIRST_BYTES).data?.text;
  const text = own?.content ?? fetched;
  const fields = useMemo(() => fieldsIn(text), [text]);
  const all = [...samples.map(({ file }) => file.attributes), sample?.file.attributes, own?.attributes];
  return { fields, attributes: Object.assign({}, ...all) };
}

export const requestPreview = (flow: string, request: Schema["PreviewRequest"], signal?: AbortSignal) =>
  body(api.POST("/api/flows/{flow}/preview", { params: { path: { flow } }, body: request, signal }));

/** What the settings being typed would do. The form and the dock ask alike, and so share one request. */
export function usePreview(processor: string, { query: samples, input }: Samples) {
  const flow = useFlowName();
  const generation = useFlow((flow) => flow.generation);
  const draft = useDraft(processor);
  const settled = useDebounced(draft, 250);
  const request = { processor, edits: draftEdits(processor, draft && settled), input };
  const query = useQuery({
    queryKey: ["preview", flow, generation, request],
    async queryFn({ signal }) {
      await onceSettled(processor);
      return requestPreview(flow, request, signal);
    },
    enabled: useSession().canEdit && !samples.isPending,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return { query, request, isStale: query.isPlaceholderData || (draft !== undefined && draft !== settled) };
}
