import { api, body, type Schema } from "../../api";
import { asMap, getFlow, processorNode, type Edit, type Flow, type TreeMap } from "../../flow";

export const serviceNode = (tree: TreeMap, name: string) => asMap(asMap(tree.services)[name]);

export const serviceNames = (tree: TreeMap) => Object.keys(asMap(tree.services));

export const servicesOfType = (tree: TreeMap, type: string) =>
  serviceNames(tree).filter((name) => serviceNode(tree, name).type === type);

export const typesFor = (use: Schema["ServiceUse"]) => [use.type, ...use.alternatives];

export const servicesFor = (tree: TreeMap, use: Schema["ServiceUse"]) =>
  typesFor(use).flatMap((type) => servicesOfType(tree, type));

const NAMES_A_SERVICE = /(^|_)(service|registry|reader|writer)$/;

/** Whether one of these settings names it, or one within them such as `cache.service`. */
export const namesService = (settings: TreeMap, service: string): boolean =>
  Object.entries(settings).some(([key, value]) =>
    value === service ? NAMES_A_SERVICE.test(key) : namesService(asMap(value), service),
  );

/** Those that name it, and those that need its type where it is the only one. */
export function usersOfService({ tree, processors }: Flow, types: Schema["ProcessorType"][], service: string) {
  return Object.keys(processors).filter((name) => {
    const settings = processorNode(tree, name);
    if (namesService(settings, service)) return true;
    if (settings.service) return false;
    const use = types.find((type) => type.name === settings.type)?.service;
    return use?.required && servicesFor(tree, use).join() === service;
  });
}

export const testService = (name: string, edits: Edit[] = []) =>
  body(
    api.POST("/api/flows/{flow}/services/{name}/test", {
      params: { path: { flow: getFlow().name, name } },
      body: { edits },
    }),
  );
