import { ChevronDown, ChevronRight } from "lucide-react";
import { useState } from "react";

import { useFlow, type Tree, type TreeMap } from "../../flow";
import { Button, Callout, Message, messageOf, SearchInput, useShortcutHelp } from "../../ui";
import { Pick } from "./ChoiceControl";
import { FormContext, type ControlProps, type Form } from "./context";
import styles from "./form.module.css";
import { Setting, UnknownSettings, type SettingProps } from "./Setting";
import { isWithin, matches, unknownKeys, type FieldType } from "./shapes";

interface SettingsFormProps extends Omit<Form, "isTouched" | "touch"> {
  fields: FieldType[];
  /** The keys to show from the start, in this order. Those that are set follow them. */
  main: string[];
  settings: TreeMap;
  set: (key: string, value: Tree | undefined) => void;
  /** Whether to say what is missing, even where nothing has been typed. */
  isStrict: boolean;
  extras?: Record<string, { action?: SettingProps["action"]; control?: SettingProps["control"] }>;
}

function WhenSet(props: ControlProps) {
  const names = Object.keys(useFlow((flow) => flow.parameters));
  return <Pick {...props} none="Always" choices={names.map((name) => ({ value: name, label: name }))} />;
}

const COMMON: SettingsFormProps["extras"] = { when_set: { control: (props) => <WhenSet {...props} /> } };

/** The one form, for every type of processor and service. */
export function SettingsForm({ fields, main, settings, set, isStrict, extras, ...form }: SettingsFormProps) {
  const [touched, setTouched] = useState<string[]>([]);
  const [isOpen, setOpen] = useState(false);
  const [search, setSearch] = useState("");
  useShortcutHelp({ keys: "alt+enter", label: "Open a field's options", group: "Settings" });

  // A setting joins those at the top once it is set, but never moves while it may be in use.
  const [pinned, setPinned] = useState<string[]>([]);
  const hasNews = ({ name }: FieldType) =>
    settings[name] !== undefined || form.problems.some(({ field }) => isWithin(field, name));
  const joining = fields.filter((field) => hasNews(field) && !pinned.includes(field.name)).map(({ name }) => name);
  if (!isOpen && joining.length > 0) setPinned([...pinned, ...joining]);

  const first = [...new Set([...main, ...pinned])].flatMap((key) => fields.find(({ name }) => name === key) ?? []);
  const rest = fields.filter((field) => !first.includes(field));
  const found = rest.filter((field) => matches(field, search));
  const unknown = unknownKeys(fields, settings).filter((key) => key !== "type");
  const keys = [...fields.map(({ name }) => name), ...unknown];
  const general = form.problems.filter(({ field }) => !keys.some((key) => isWithin(field, key)));

  const context: Form = {
    ...form,
    isTouched: (path) => isStrict || touched.includes(path),
    touch: (path) => touched.includes(path) || setTouched([...touched, path]),
  };
  const draw = (field: FieldType) => (
    <Setting key={field.name} field={field} settings={settings} set={set} {...{ ...COMMON, ...extras }[field.name]} />
  );
  return (
    <FormContext value={context}>
      <div className={styles.form}>
        <UnknownSettings keys={unknown} settings={settings} set={set} />
        {first.map(draw)}
        {general.map(({ severity, message }, index) => (
          <Callout key={index} tone={!isStrict ? "neutral" : severity === "error" ? "danger" : "warning"}>
            <Message text={messageOf(message)} />
          </Callout>
        ))}
        {rest.length > 0 && (
          <div className={styles.more}>
            <Button
              variant="ghost"
              icon={isOpen ? ChevronDown : ChevronRight}
              aria-expanded={isOpen}
              onClick={() => (setOpen(!isOpen), setSearch(""))}
            >
              More settings <span className={styles.help}>{rest.length}</span>
            </Button>
            {rest.length > 4 && (
              <SearchInput
                aria-label="Find a setting"
                placeholder="Find a setting"
                value={search}
                onChange={(event) => (setSearch(event.target.value), setOpen(true))}
              />
            )}
          </div>
        )}
        {isOpen && found.map(draw)}
        {isOpen && found.length === 0 && <p className="muted">No other setting matches.</p>}
      </div>
    </FormContext>
  );
}
