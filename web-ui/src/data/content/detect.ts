import { findDelimiter } from "./csv";
import { isGeoJson } from "./geojson";
import { DEEPEST, readJson, type JsonDocument } from "./json";

export type Format = "json" | "map" | "xml" | "csv" | "image" | "text" | "hex";

export interface Fetched {
  bytes: Uint8Array<ArrayBuffer>;
  /** Whether the FlowFile has more. */
  isCut: boolean;
  /** Its `mime.type` and `filename`. */
  type?: string;
  filename?: string;
}

export interface Content extends Fetched {
  text: string;
  /** The views that fit, best first. */
  formats: [Format, ...Format[]];
  json?: JsonDocument;
  delimiter?: string;
  imageType?: string;
  /** Why it is not shown as what it seems to be. */
  note?: string;
}

// Only the bytes can make something an image, and SVG is not here, as it can hold scripts.
const IMAGES: [start: RegExp, type: string][] = [
  [/^89504e470d0a1a0a/, "image/png"],
  [/^ffd8ff/, "image/jpeg"],
  [/^474946383[79]61/, "image/gif"],
  [/^52494646.{8}57454250/, "image/webp"],
  [/^.{8}667479706176696[63]/, "image/avif"],
  [/^424d.{8}00000000/, "image/bmp"],
];

export const hexOf = (bytes: Uint8Array) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0"));

export function looksBinary(text: string) {
  const start = text.slice(0, 2000);
  return start.includes("\0") || (start.match(/\uFFFD/g)?.length ?? 0) > start.length / 10;
}

function place(text: string, offset: number) {
  const lines = text.slice(0, offset).split("\n");
  return `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
}

function asJson(text: string, isCut: boolean): Pick<Content, "json" | "note"> {
  const json = readJson(text);
  const { fault } = json;
  if (fault?.kind === "deep") return { note: `Nested more than ${DEEPEST} deep, so it is shown as text.` };
  // A cut spoils only the last token, which is a string that is left open or has no punctuation in it.
  const isSound = !fault || (isCut && /^("[^\n]*|[^\s,:]*)$/.test(text.slice(fault.offset)));
  if (!isSound) return { note: `Not valid JSON at ${place(text, fault.offset)}.` };
  return json.rows.length > 0 ? { json } : {};
}

/** The bytes have the last word, since types and names are often left over from an earlier step. */
export function detect(fetched: Fetched): Content {
  const { bytes, isCut, type = "", filename = "" } = fetched;
  const text = new TextDecoder().decode(bytes, { stream: isCut });
  const base = { ...fetched, text };
  const claims = (words: string) => new RegExp(`[/+.-](${words})\\s*(;|$)`, "im").test(`${type}\n${filename}`);

  const start = hexOf(bytes.subarray(0, 16)).join("");
  const [, imageType] = IMAGES.find(([pattern]) => pattern.test(start)) ?? [];
  if (imageType) return { ...base, imageType, formats: ["image", "hex"] };
  if (looksBinary(text)) return { ...base, formats: ["hex", "text"] };
  if (/^\s*<[?!\p{L}_]/u.test(text)) {
    const isPage = /^\s*<(!doctype html|html|script)/i.test(text);
    return { ...base, formats: isPage ? ["text", "xml", "hex"] : ["xml", "text", "hex"] };
  }

  const claimsJson = claims("(nd|geo)?jsonl?");
  const { json, note } = claimsJson || /^\s*[[{]/.test(text) ? asJson(text, isCut) : {};
  if (json)
    return {
      ...base,
      json,
      formats: [...(isGeoJson(json) ? (["map", "json"] as const) : (["json"] as const)), "text", "hex"],
    };
  const looksLikeJson = /^\s*(\{\s*"|\[\s*["[{])/.test(text);
  const { delimiter, columns, isRegular } = findDelimiter(text);
  if (!looksLikeJson && (claims("csv|tsv|tab-separated-values") || (isRegular && !note))) {
    return { ...base, delimiter, formats: ["csv", "text", "hex"] };
  }
  const formats: Content["formats"] = columns > 1 && !looksLikeJson ? ["text", "csv", "hex"] : ["text", "hex"];
  return { ...base, delimiter, formats, note: claimsJson || looksLikeJson ? note : undefined };
}
