import { lazy } from "react";

import { Callout, CodeEditor, EmptyState } from "../../ui";
import type { Content, Format } from "../content/detect";
import { CsvTable } from "./CsvTable";
import { HexDump } from "./HexDump";
import { JsonTree, type JsonTreeProps } from "./JsonTree";
import { Picture } from "./Picture";

const XmlText = lazy(() => import("./XmlText"));
const FeatureMap = lazy(() => import("./FeatureMap"));

interface ContentViewProps extends Omit<JsonTreeProps, "json"> {
  content: Content;
  format: Format;
  isWide: boolean;
}

export function ContentView({ content, format, isWide, ...tree }: ContentViewProps) {
  const { bytes, text, json, delimiter, note } = content;
  if (bytes.length === 0) return <EmptyState title="No content">It has only attributes.</EmptyState>;
  if (format === "json" && json) return <JsonTree json={json} {...tree} />;
  if (format === "map" && json) return <FeatureMap json={json} />;
  if (format === "csv" && delimiter) return <CsvTable text={text} delimiter={delimiter} />;
  if (format === "xml") return <XmlText text={text} />;
  if (format === "image") return <Picture content={content} />;
  if (format === "hex") return <HexDump bytes={bytes} isWide={isWide} />;
  return (
    <>
      {note && (
        <Callout banner tone="warning">
          {note}
        </Callout>
      )}
      <CodeEditor label="Text content" value={text} readOnly fill wrap />
    </>
  );
}
