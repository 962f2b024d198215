import { api, body, type Schema } from "../api";

/** A processor of a flow, with what has been typed into its form. */
export interface Subject {
  flow: string;
  drafted: Schema["Drafted"];
}

export const readFences = ({ flow, drafted }: Subject, brief: boolean, signal?: AbortSignal) =>
  body(api.POST("/api/flows/{flow}/fences", { params: { path: { flow }, query: { brief } }, body: drafted, signal }));

export const readFixes = ({ flow, drafted }: Subject, signal?: AbortSignal) =>
  body(api.POST("/api/flows/{flow}/fixes", { params: { path: { flow } }, body: drafted, signal }));

export const saveFences = ({ flow, drafted }: Subject, request: Omit<Schema["SaveFences"], "of">) =>
  body(api.PUT("/api/flows/{flow}/fences", { params: { path: { flow } }, body: { ...request, of: drafted } }));
