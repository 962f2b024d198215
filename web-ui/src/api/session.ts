import { queryOptions, useSuspenseQuery } from "@tanstack/react-query";

import { api, body, queryClient, type Schema } from "./client";
import { useToken } from "./token";

export const sessionQuery = queryOptions({
  queryKey: ["session"],
  async queryFn({ queryKey }) {
    const user = await body(api.GET("/api/session"));
    const before = queryClient.getQueryData<Schema["User"]>(queryKey);
    // Nothing that one user loaded or typed may be left for the next.
    if (before && before.name !== user.name) location.reload();
    return user;
  },
  staleTime: Infinity,
});

useToken.subscribe((token) => token && void queryClient.invalidateQueries());

/** Who is signed in. Those who cannot edit cannot see content either. */
export function useSession() {
  const user = useSuspenseQuery(sessionQuery).data;
  // Whoever holds `MILLRACE_TOKEN` is an admin, but not a user that was ever made.
  const hasAccount = user.created_at > 0;
  return { user, hasAccount, canEdit: user.role !== "viewer", isAdmin: user.role === "admin" };
}
