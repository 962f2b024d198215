import type { ReactNode } from "react";

import type { Schema } from "../api";

export interface FlowFileViewerProps {
  file: Schema["FlowFileView"];
  compareWith?: Schema["FlowFileView"];
  onPickPath?: (jsonPath: string) => void;
  onPickAttribute?: (name: string) => void;
  actions?: ReactNode;
}

export default function FlowFileViewer({ file }: FlowFileViewerProps) {
  return <pre>{file.excerpt}</pre>;
}
