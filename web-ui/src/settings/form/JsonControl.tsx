import { useState } from "react";

import { CodeEditor } from "../../ui";
import { isSame } from "../draft/changes";
import { useForm, type ControlProps } from "./context";
import styles from "./form.module.css";
import { jsonToTree, treeToJson } from "./json";

export function JsonControl({ label, value, onChange, isRow }: Omit<ControlProps, "shape">) {
  const [typed, setTyped] = useState<string>();
  return (
    <CodeEditor
      language="json"
      label={isRow ? label : undefined}
      value={typed !== undefined && isSame(jsonToTree(typed), value) ? typed : treeToJson(value)}
      readOnly={useForm().readOnly}
      placeholder="JSON"
      className={styles.lines}
      onChange={(text) => {
        setTyped(text);
        onChange(jsonToTree(text));
      }}
    />
  );
}
