import { create } from "zustand";

import { api, body, queryClient } from "../../api";
import { acceptFlow, getFlow, useFlow, type Edit, type TreeMap } from "../../flow";
import { toastError } from "../../ui";
import { freeName, mentions } from "../names";

/** Secrets that were typed into a draft, which will declare them. By `keyOf`, whether the server took the value. */
const useUndeclared = create<ReadonlyMap<string, boolean>>(() => new Map());

const keyOf = (name: string) => `${getFlow().name}/${name}`;
const nameOf = (key: string) => key.slice(key.lastIndexOf("/") + 1);
const note = (key: string, isStored: boolean) => useUndeclared.setState((all) => new Map(all).set(key, isStored), true);

const undeclared = () =>
  [...useUndeclared.getState().keys()]
    .filter((key) => key === keyOf(nameOf(key)))
    .map(nameOf)
    .filter((name) => !getFlow().parameters[name]);

const paramsFor = (name: string) => ({ path: { flow: getFlow().name, name } });

export async function storeValue(name: string, value: string) {
  acceptFlow(await body(api.PUT("/api/flows/{flow}/parameters/{name}", { params: paramsFor(name), body: { value } })));
  void queryClient.invalidateQueries({ queryKey: ["preview"] });
}

export async function forgetValue(name: string) {
  acceptFlow(await body(api.DELETE("/api/flows/{flow}/parameters/{name}", { params: paramsFor(name) })));
}

let storing: Promise<unknown> = Promise.resolve();

export function storeSecret(name: string, value: string) {
  const key = keyOf(name);
  if (!getFlow().parameters[name]) note(key, true);
  const request = storeValue(name, value).catch((error) => {
    if (useUndeclared.getState().has(key)) note(key, false);
    toastError(error);
  });
  storing = Promise.all([storing, request]);
}

export const newSecretName = (words: string[]) =>
  freeName(words.join("_").replace(/\W+/g, "_").replace(/^_/, "").toLowerCase(), [
    ...Object.keys(getFlow().parameters),
    ...undeclared(),
  ]);

export function useIsSet(name: string | undefined) {
  const source = useFlow((flow) => flow.parameters[name ?? ""]?.source);
  const isStored = useUndeclared((all) => all.get(keyOf(name ?? "")) ?? false);
  return source ? source !== "unset" : isStored;
}

const undeclaredIn = (settings: TreeMap) => undeclared().filter((name) => mentions(settings, name));

export const declarationsFor = (settings: TreeMap): Edit[] =>
  undeclaredIn(settings).map((name) => ({ op: "set", path: ["parameters", name], value: { secret: true } }));

/** Takes back the values that were stored for settings which will now never be applied. */
export function forgetUndeclared(settings: TreeMap) {
  for (const name of undeclaredIn(settings)) void storing.then(() => forgetValue(name)).catch(toastError);
}

/** Stores the secret that is being typed, if one is. */
export const useTypedSecret = create<{ store?: () => void }>(() => ({}));

/** Waits until every secret that has been typed is with the server. */
export function settleSecrets() {
  useTypedSecret.getState().store?.();
  return storing;
}
