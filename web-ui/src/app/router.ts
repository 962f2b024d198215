import { create } from "zustand";

import { confirmDiscard, hasUnsaved } from "./unsaved";

/** `#/flows/buses/canvas?group=stops` has the path `["flows", "buses", "canvas"]`. */
export interface Route {
  hash: string;
  path: string[];
  params: URLSearchParams;
}

export type Params = Record<string, string | undefined> | URLSearchParams;

function decode(part: string) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function parse(hash: string): Route {
  const [path = "", ...query] = hash.slice(1).split("?");
  return { hash, path: path.split("/").filter(Boolean).map(decode), params: new URLSearchParams(query.join("?")) };
}

export const useRoute = create(() => parse(location.hash));

export function href(path: string[], params: Params = {}) {
  const entries = params instanceof URLSearchParams ? [...params] : Object.entries(params);
  const query = String(new URLSearchParams(entries.filter((entry): entry is [string, string] => Boolean(entry[1]))));
  return `#/${path.map(encodeURIComponent).join("/")}${query && "?"}${query}`;
}

export interface Navigation {
  /** Adds nothing to the browser's history. */
  replace?: boolean;
  /** Does not ask about unsaved typing. */
  force?: boolean;
}

/** Goes at once unless there is unsaved typing to ask about. Gives whether it went. */
export async function navigate(hash: string, { replace, force }: Navigation = {}): Promise<boolean> {
  if (hash === useRoute.getState().hash) return true;
  if (!force && hasUnsaved() && !(await confirmDiscard())) return false;
  history[replace ? "replaceState" : "pushState"](null, "", hash);
  useRoute.setState(parse(hash));
  return true;
}

export const useParam = (name: string) => useRoute(({ params }) => params.get(name) ?? undefined);

/** Keeps a view's filters in the address. Empty values are removed. */
export function setParams(changes: Record<string, string | undefined>) {
  const { path, params } = useRoute.getState();
  void navigate(href(path, { ...Object.fromEntries(params), ...changes }), { replace: true, force: true });
}

// Links and the back button have changed the address already, so staying means putting it back.
window.addEventListener("hashchange", async () => {
  const { hash } = useRoute.getState();
  if (!(await navigate(location.hash, { replace: true }))) history.pushState(null, "", hash);
});
