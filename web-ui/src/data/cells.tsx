import type { Schema } from "../api";
import { Badge, formatDateTime, formatTime } from "../ui";
import { looksBinary } from "./content/detect";

const TROUBLED = ["failure", "no_retry", "retry"];

export function Relationship({ name }: { name: string }) {
  return <Badge tone={TROUBLED.includes(name) ? "danger" : "neutral"}>{name}</Badge>;
}

/** With the date, unless that is today's. */
export function Time({ at }: { at: number }) {
  const isToday = new Date(at).toDateString() === new Date().toDateString();
  return (
    <time className="numeric muted" dateTime={new Date(at).toISOString()} title={formatDateTime(at)}>
      {isToday ? formatTime(at) : formatDateTime(at)}
    </time>
  );
}

export function Excerpt({ file: { excerpt, size, attributes } }: { file: Schema["FlowFileView"] }) {
  if (size === 0) return <i className="muted">no content</i>;
  if (looksBinary(excerpt)) return <i className="muted">{attributes["mime.type"] || "binary content"}</i>;
  return <span className="mono">{excerpt}</span>;
}
