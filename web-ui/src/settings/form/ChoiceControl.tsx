import { asText, useFlow } from "../../flow";
import { InlineMarkdown, Select } from "../../ui";
import { reference } from "../names";
import { useForm, type ControlProps } from "./context";
import styles from "./form.module.css";
import { defaultText, type ShapeOf } from "./shapes";

const BOOLEANS = [
  { value: "true", label: "Yes" },
  { value: "false", label: "No" },
];

interface PickProps extends Omit<ControlProps, "shape"> {
  choices: { value: string; label: string }[];
  /** What giving none is called. */
  none: string;
}

/** A list to choose from, which also shows a value from the file that is not on it. */
export function Pick({ choices, none, path, label, value, onChange, isRow }: PickProps) {
  const { readOnly, touch } = useForm();
  const text = asText(value) ?? "";
  const options = [{ value: "", label: none }, ...choices];
  if (!options.some((option) => option.value === text)) options.push({ value: text, label: text });
  return (
    <Select
      value={text}
      options={options}
      disabled={readOnly}
      className={styles.pick}
      {...(isRow && { "aria-label": label })}
      onChange={(chosen) => {
        touch(path);
        onChange(chosen || (isRow ? "" : undefined));
      }}
    />
  );
}

export function ChoiceControl({ shape, ...props }: ControlProps<ShapeOf<"choice" | "boolean">>) {
  const parameters = Object.entries(useFlow((flow) => flow.parameters)).filter(([, { secret }]) => !secret);
  const described = shape.kind === "choice" ? shape.choices : [];
  const choices = shape.kind === "choice" ? described.map(({ value }) => ({ value, label: value })) : BOOLEANS;
  const references = parameters.map(([name]) => ({ value: reference(name), label: reference(name) }));
  const fallback = choices.find(({ value }) => value === defaultText(props.fallback));
  const none = fallback ? `Default (${fallback.label})` : props.isRow ? "Choose…" : "Not set";
  // Where the choices were not described one by one, each carries the description of the whole setting.
  const isInformative = new Set(described.map(({ description }) => description)).size > 1;
  const meaning = isInformative && described.find(({ value }) => value === props.value)?.description;
  return (
    <div className={styles.control}>
      <Pick {...props} choices={[...choices, ...references]} none={none} />
      {meaning && (
        <div className={styles.meaning}>
          <InlineMarkdown text={meaning} />
        </div>
      )}
    </div>
  );
}
