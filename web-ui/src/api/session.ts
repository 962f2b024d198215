import { queryOptions, useSuspenseQuery } from "@tanstack/react-query";

import { api, body } from "./client";

export const sessionQuery = queryOptions({
  queryKey: ["session"],
  queryFn: () => body(api.GET("/api/session")),
  staleTime: Infinity,
});

/** Who is signed in. Those who cannot edit cannot see content either. */
export function useSession() {
  const user = useSuspenseQuery(sessionQuery).data;
  return { user, canEdit: user.role !== "viewer", isAdmin: user.role === "admin" };
}
