import { asMap, asText } from "../../flow";
import { CodeEditor, Field } from "../../ui";
import type { FieldType } from "../form/shapes";
import { SettingsForm } from "../form/SettingsForm";
import type { Written } from "./chosen";
import styles from "./preview.module.css";

const ATTRIBUTES: FieldType = {
  name: "attributes",
  description: "",
  required: false,
  shape: { kind: "object", fields: [], others: { kind: "text", format: "", multiline: false } },
};

export function WrittenSample({ value, onChange }: { value: Written; onChange: (value: Written) => void }) {
  const { content, attributes = {} } = value;
  const isEmpty = Object.keys(attributes).length === 0;
  return (
    <div className={styles.written}>
      <Field label="Content">
        <CodeEditor
          value={content}
          language={content.trimStart().startsWith("<") ? "xml" : "json"}
          placeholder="Paste or type JSON, XML or any text"
          className={styles.content}
          onChange={(content) => onChange({ content, attributes })}
        />
      </Field>
      <SettingsForm
        owner=""
        readOnly={false}
        isStrict={false}
        problems={[]}
        fields={[ATTRIBUTES]}
        main={[ATTRIBUTES.name]}
        settings={isEmpty ? {} : { attributes }}
        set={(_, map) => {
          const entries = Object.entries(asMap(map)).map(([name, text]) => [name, asText(text) ?? ""]);
          onChange({ content, attributes: Object.fromEntries(entries) });
        }}
      />
    </div>
  );
}
