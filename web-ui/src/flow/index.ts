export { navigate, setParams, useParam } from "../app/router";
export * from "./commands";
export * from "./HourChart";
export * from "./selection";
export * from "./status";
export * from "./store";
export * from "./tree";
export * from "./wires";
