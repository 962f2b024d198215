import { api, body, isApiError, type Schema } from "../../api";

/** What applying `text` would do. With no `base`, others' changes are not merged in. */
export const rehearse = (flow: string, text: string, base?: number) =>
  body(api.PUT("/api/flows/{flow}", { params: { path: { flow } }, body: { text, base, draft: true, dry_run: true } }));

/** The problems of `text`, on its own lines. */
export async function problemsIn(flow: string, text: string): Promise<Schema["Problem"][]> {
  try {
    return (await rehearse(flow, text)).flow.problems;
  } catch (error) {
    if (!isApiError(error, "invalid", "too_large", "bad_request")) throw error;
    const whole = { severity: "error", component: "flow", name: "", field: "", message: error.message } as const;
    return error.problems.length > 0 ? error.problems : [whole];
  }
}
