import { isMap, type Tree } from "../flow/tree";

/** `name`, or failing that `name_2`, `name_3`… */
export function freeName(name: string, taken: string[], joint = "_") {
  let free = name;
  for (let count = 2; taken.includes(free); count++) free = `${name}${joint}${count}`;
  return free;
}

export const reference = (parameter: string) => `#{${parameter}}`;

/** The parameter that is the whole of a value. */
export const referenced = (value: string | undefined) => /^#\{([^{}]+)\}$/.exec(value ?? "")?.[1];

export function mentions(node: Tree | undefined, parameter: string): boolean {
  if (typeof node === "string") return node.replaceAll("##{", "").includes(reference(parameter));
  if (isMap(node) && node.when_set === parameter) return true;
  return Object.values(node ?? {}).some((child) => mentions(child, parameter));
}
