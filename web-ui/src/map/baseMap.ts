import { useQuery } from "@tanstack/react-query";

import { api, body } from "../api";

/** The street map that the server was started with. Nothing, until it has answered. */
export const useBaseMap = () =>
  useQuery({ queryKey: ["base map"], queryFn: () => body(api.GET("/api/map")), staleTime: Infinity }).data;
