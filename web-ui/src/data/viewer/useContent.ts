import { keepPreviousData, skipToken, useQuery } from "@tanstack/react-query";

import { api, body, type Schema } from "../../api";
import { downloadUrl, toastError } from "../../ui";
import { detect, type Content } from "../content/detect";

type File = Schema["FlowFileView"];

export const FIRST_BYTES = 1_000_000;
export const MOST_BYTES = 8_000_000;
const EXCERPT_LETTERS = 200;

/** Short content is all in the excerpt. */
function wholeExcerpt({ excerpt, size }: File) {
  const bytes = new TextEncoder().encode(excerpt);
  return excerpt.length < EXCERPT_LETTERS && bytes.length === size && !excerpt.includes("\uFFFD") ? bytes : undefined;
}

async function fetchContent(file: File, limit: number, signal: AbortSignal): Promise<Content> {
  const params = { path: { handle: file.handle }, query: { limit } };
  const bytes =
    wholeExcerpt(file) ??
    new Uint8Array(await body(api.GET("/api/flowfiles/{handle}/content", { params, parseAs: "arrayBuffer", signal })));
  const { "mime.type": type, filename } = file.attributes;
  return detect({ bytes, isCut: bytes.length >= limit && file.size > limit, type, filename });
}

/** While the next FlowFile loads, the last one stays, so that a preview does not flicker. */
export function useContent(file: File | undefined, limit: number) {
  return useQuery({
    queryKey: ["content", file?.handle, limit],
    queryFn: file ? ({ signal }) => fetchContent(file, limit, signal) : skipToken,
    placeholderData: file ? keepPreviousData : undefined,
    structuralSharing: false,
    staleTime: Infinity,
    gcTime: 5000,
  });
}

export const download = ({ handle }: File) =>
  body(api.POST("/api/flowfiles/{handle}/download", { params: { path: { handle } } })).then(
    ({ url }) => downloadUrl(url),
    toastError,
  );
