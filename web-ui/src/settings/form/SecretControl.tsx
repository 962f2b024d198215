import { KeyRound, Lock, X } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";

import { asText, shortName, useFlow } from "../../flow";
import { Badge, Button, IconButton, Input, Menu, Message, Row, useFieldProps } from "../../ui";
import { reference, referenced } from "../names";
import { useForm, type ControlProps } from "./context";
import styles from "./form.module.css";
import { newSecretName, storeSecret, useIsSet, useTypedSecret } from "./secrets";

/** What is typed here goes only to the server's store. The setting gets the name of a parameter. */
export function SecretControl({ path, value, onChange }: ControlProps) {
  const { owner, readOnly } = useForm();
  const parameters = useFlow((flow) => flow.parameters);
  const name = referenced(asText(value));
  const isSet = useIsSet(name);
  const [typed, setTyped] = useState("");
  const [isReplacing, setReplacing] = useState(false);
  const [wasEntered, setEntered] = useState(false);
  const labelledBy = useFieldProps()["aria-labelledby"];
  // A parameter that is not secret would show the new value to everyone.
  const reused = name && parameters[name]?.secret !== false ? name : undefined;
  const isLive = isSet && reused !== undefined && reused in parameters;

  function finish() {
    setTyped("");
    setReplacing(false);
  }
  function store() {
    if (!typed) return;
    const existing = referenced(typed);
    const target = existing && parameters[existing] ? existing : (reused ?? newSecretName([shortName(owner), path]));
    if (target !== existing) storeSecret(target, typed);
    onChange(reference(target));
    finish();
  }
  const storeLatest = useEffectEvent(store);
  const isTyping = typed !== "";
  useEffect(() => {
    if (!isTyping) return;
    useTypedSecret.setState({ store: () => storeLatest() });
    return () => useTypedSecret.setState({ store: undefined });
  }, [isTyping]);

  if (readOnly && !value) return <Input readOnly placeholder="Not set" />;
  if (value && !isReplacing) {
    return (
      <div role="group" aria-labelledby={labelledBy} className={styles.secret}>
        <Lock size={13} />
        <span className="truncate">{name ? <span className="mono">{name}</span> : "Written in the flow file"}</span>
        {name && <Badge tone={isSet ? "success" : "warning"}>{isSet ? "Set" : "No value"}</Badge>}
        {!readOnly && (
          <Row gap={1}>
            <Button size="sm" variant="ghost" autoFocus={wasEntered} onClick={() => setReplacing(true)}>
              {name && !isSet ? "Set a value" : "Replace"}
            </Button>
            <IconButton size="sm" icon={X} label="Stop using this secret" onClick={() => onChange(undefined)} />
          </Row>
        )}
      </div>
    );
  }

  const secrets = Object.keys(parameters).filter((each) => parameters[each]?.secret);
  return (
    <div className={styles.control}>
      <Row gap={1}>
        <Input
          type="password"
          autoComplete="new-password"
          placeholder="Paste it here. It is stored encrypted."
          autoFocus={isReplacing}
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
          // Leaving for another window, to copy the rest, is not the end of typing.
          onBlur={() => !isLive && document.hasFocus() && store()}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.ctrlKey || event.metaKey) return;
            event.preventDefault();
            setEntered(true);
            store();
          }}
        />
        {isLive && (
          <Button disabled={!typed} onClick={store}>
            Store
          </Button>
        )}
        {secrets.length > 0 && !isTyping && (
          <Menu
            trigger={<Button icon={KeyRound} aria-label="Use a secret that the flow has" />}
            items={[
              { heading: "Use a secret that the flow has" },
              ...secrets.map((each) => ({ label: each, onSelect: () => (onChange(reference(each)), finish()) })),
            ]}
          />
        )}
        {isReplacing && <IconButton icon={X} label="Keep it as it is" onClick={finish} />}
      </Row>
      {isLive && (
        <div className={styles.meaning}>
          <Message text={`The new value applies at once, wherever \`${reused}\` is used.`} />
        </div>
      )}
    </div>
  );
}
