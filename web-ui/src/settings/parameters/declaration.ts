import { asMap, asText, fullName, groupNode, isMap, type Flow, type Tree, type TreeMap } from "../../flow/tree";
import { mentions } from "../names";

export interface Declaration {
  default: string;
  description: string;
  optional: boolean;
  secret: boolean;
}

const isTrue = (node: Tree | undefined) => asText(node)?.toLowerCase() === "true";

export function readDeclaration(node: Tree | undefined): Declaration {
  const map = isMap(node) ? node : { default: node };
  return {
    default: asText(map.default) ?? "",
    description: asText(map.description) ?? "",
    optional: isTrue(map.optional),
    secret: isTrue(map.secret),
  };
}

/** In the shortest way that says it all. A secret has no default, as that would be in the file. */
export function writeDeclaration(declaration: Declaration) {
  const given = Object.entries({ ...declaration, ...(declaration.secret && { default: "" }) }).filter(
    ([, value]) => value,
  );
  if (given.some(([key]) => key !== "default")) return Object.fromEntries(given);
  return declaration.default || null;
}

function usersIn(tree: TreeMap, group: string, parameter: string): string[] {
  const node = groupNode(tree, group);
  const processors = Object.entries(asMap(node.processors)).filter(([, settings]) => mentions(settings, parameter));
  return [
    ...(node.when_set === parameter ? [group] : []),
    ...processors.map(([name]) => fullName(group, name)),
    ...Object.keys(asMap(node.groups)).flatMap((name) => usersIn(tree, fullName(group, name), parameter)),
  ];
}

export function usersOfParameter(tree: TreeMap, parameter: string) {
  const services = Object.entries(asMap(tree.services)).filter(([, settings]) => mentions(settings, parameter));
  return [...services.map(([name]) => `${name} (service)`), ...usersIn(tree, "", parameter)];
}

export const declarationOf = (tree: TreeMap, name: string) => readDeclaration(asMap(tree.parameters)[name]);

/** Those with no value come first, and of those the ones that must have one. */
export function parameterNames({ tree, parameters }: Pick<Flow, "tree" | "parameters">) {
  const rank = (name: string) =>
    parameters[name]?.source !== "unset" ? 2 : Number(declarationOf(tree, name).optional);
  return Object.keys(asMap(tree.parameters)).sort((a, b) => rank(a) - rank(b));
}
