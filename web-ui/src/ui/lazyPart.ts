import { lazy, type ComponentType } from "react";

/** As `lazy`, with a `preload`. React keeps a fallback up for 300 ms, and a part that was preloaded shows none. */
export function lazyPart<Props>(load: () => Promise<{ default: ComponentType<Props> }>) {
  type Module = Awaited<ReturnType<typeof load>>;
  let loaded: Module | undefined;
  // `lazy` renders at once if `then` calls back at once, which a promise never does.
  const atOnce = (module: Module) => ({ then: (take: (module: Module) => void) => take(module) }) as Promise<Module>;
  const Part = lazy(() => (loaded ? atOnce(loaded) : load()));
  // A failure is reported when the part is shown.
  const preload = () =>
    load().then(
      (module) => void (loaded = module),
      () => {},
    );
  return Object.assign(Part, { preload });
}
