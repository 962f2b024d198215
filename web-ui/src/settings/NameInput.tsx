import { useState } from "react";

import { Input } from "../ui";
import styles from "./settings.module.css";

interface NameInputProps {
  label: string;
  name: string;
  onRename: (name: string) => Promise<unknown>;
}

/** A name that reads as a heading, and is renamed by typing over it. */
export function NameInput({ label, name, onRename }: NameInputProps) {
  const [typed, setTyped] = useState<string>();
  async function finish() {
    const wanted = typed?.trim();
    if (wanted && wanted !== name) await onRename(wanted);
    setTyped(undefined);
  }
  return (
    <Input
      aria-label={label}
      title="Type to rename it"
      className={styles.name}
      value={typed ?? name}
      onChange={(event) => setTyped(event.target.value)}
      onBlur={finish}
      onKeyDown={(event) => {
        if (event.key === "Enter") event.currentTarget.blur();
        if (event.key === "Escape") setTyped(undefined);
      }}
    />
  );
}
