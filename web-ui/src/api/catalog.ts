import { queryOptions, useSuspenseQuery } from "@tanstack/react-query";

import { api, body } from "./client";

export const catalogQuery = queryOptions({
  queryKey: ["catalog"],
  queryFn: () => body(api.GET("/api/types")),
  staleTime: Infinity,
  gcTime: Infinity,
});

/** The types of processor and service, and the functions of expressions. */
export const useCatalog = () => useSuspenseQuery(catalogQuery).data;

export const useProcessorType = (type: string | undefined) => useCatalog().processors.find(({ name }) => name === type);
