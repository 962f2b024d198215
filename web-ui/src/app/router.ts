import { create } from "zustand";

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

/** `replace` adds nothing to the browser's history. */
export function navigate(hash: string, { replace = false } = {}) {
  if (hash === useRoute.getState().hash) return;
  history[replace ? "replaceState" : "pushState"](null, "", hash);
  useRoute.setState(parse(hash));
}

export const useParam = (name: string) => useRoute(({ params }) => params.get(name) ?? undefined);

/** Keeps a view's filters in the address. Empty values are removed. */
export function setParams(changes: Record<string, string | undefined>) {
  const { path, params } = useRoute.getState();
  navigate(href(path, { ...Object.fromEntries(params), ...changes }), { replace: true });
}

window.addEventListener("hashchange", () => useRoute.setState(parse(location.hash)));
