import { createStore } from "zustand";

import { newFence, type Fence } from "./fences";
import { shapeOf, type Shape } from "./shapes";

export type Tool = "select" | "move" | "cut" | "polygon" | "rectangle" | "circle" | "corridor";

const MOST_UNDOS = 100;

interface State {
  fences: Fence[];
  undos: Fence[][];
  redos: Fence[][];
  chosen: number | undefined;
  /** All but the chosen one. It keeps its identity while that is changed. */
  others: Fence[];
  tool: Tool;
  /** The shape under the pointer, while it is drawn or dragged. */
  sketch: Shape | undefined;
  /** Grows when the chosen shape changes other than by its handles, which must then be made again. */
  generation: number;
  /** What the last change was to. Typing on in one field is one step to undo. */
  typedIn: string | undefined;
}

/** What is being drawn in one dialog. */
export function createDrawing(fences: Fence[]) {
  const idle = { sketch: undefined, typedIn: undefined };
  const store = createStore<State>(() => ({
    ...idle,
    fences,
    undos: [],
    redos: [],
    chosen: undefined,
    others: fences,
    tool: "select",
    generation: 0,
  }));
  const [get, set] = [store.getState, store.setState];

  function commit(next: Fence[], typedIn?: string) {
    const { fences, undos } = get();
    const goesOn = typedIn !== undefined && typedIn === get().typedIn;
    set({ ...idle, fences: next, undos: goesOn ? undos : [...undos, fences].slice(-MOST_UNDOS), redos: [], typedIn });
  }
  function update(change: (fence: Fence) => Partial<Fence>, typedIn?: string) {
    const { fences, chosen } = get();
    const next = fences.map((fence) => (fence.key === chosen ? { ...fence, ...change(fence) } : fence));
    commit(next, typedIn);
  }
  function travel(from: "undos" | "redos", to: "undos" | "redos") {
    const state = get();
    const fences = state[from].at(-1);
    if (!fences) return;
    set({ fences, [from]: state[from].slice(0, -1), [to]: [...state[to], state.fences] });
    choose(fences.find(({ key }) => key === state.chosen)?.key);
  }
  const refresh = () => set(({ generation }) => ({ generation: generation + 1 }));
  function choose(chosen: number | undefined) {
    const others = get().fences.filter(({ key }) => key !== chosen);
    set({ ...idle, chosen, others, tool: get().tool === "move" && chosen !== undefined ? "move" : "select" });
    refresh();
  }

  return Object.assign(store, {
    choose,
    undo: () => travel("undos", "redos"),
    redo: () => travel("redos", "undos"),
    sketch: (sketch: Shape) => set({ sketch }),
    reshape: (shape: Shape) => update(() => shape),
    rename: (name: string) => update(() => ({ name }), "name"),
    take(tool: Tool) {
      if (tool !== "select" && tool !== "move" && tool !== "cut") choose(undefined);
      set({ ...idle, tool });
    },
    add(shape: Shape) {
      const fence = newFence(get().fences, shape);
      commit([...get().fences, fence]);
      choose(fence.key);
    },
    resize(metres: number) {
      update(({ parts }) => shapeOf(parts, metres), "metres");
      refresh();
    },
    remove() {
      const { fences, chosen } = get();
      if (chosen === undefined) return;
      commit(fences.filter(({ key }) => key !== chosen));
      choose(undefined);
    },
  });
}

export type Drawing = ReturnType<typeof createDrawing>;

export const chosenIn = ({ fences, chosen }: State) =>
  chosen === undefined ? undefined : fences.find(({ key }) => key === chosen);
