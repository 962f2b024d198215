import { useMemo } from "react";

import { Diff, EmptyState } from "../../ui";
import type { Content } from "../content/detect";
import { diffContent } from "../content/diff";

export default function ContentDiff({ before, after }: { before: Content; after: Content }) {
  const isText = [before, after].every(({ formats }) => formats[0] !== "hex" && formats[0] !== "image");
  const diff = useMemo(() => (isText ? diffContent(before, after) : undefined), [isText, before, after]);
  if (!isText) return <EmptyState title="Only text can be compared line by line" />;
  if (!diff) return <EmptyState title="Too much has changed to list" />;
  if (!diff.includes("\n@@")) {
    return <EmptyState title={after.isCut ? "No difference in the first part" : "Only the spacing differs"} />;
  }
  return <Diff diff={diff} label="Changes to the content" />;
}
