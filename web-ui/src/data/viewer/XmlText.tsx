import { useMemo } from "react";

import { CodeEditor } from "../../ui";
import { indentXml } from "../content/xml";

export default function XmlText({ text }: { text: string }) {
  const indented = useMemo(() => indentXml(text), [text]);
  return <CodeEditor label="XML content" language="xml" value={indented} readOnly fill wrap />;
}
