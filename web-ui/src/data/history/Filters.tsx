import { useId, type ReactNode } from "react";

import { setParams, useFlow, useParam } from "../../flow";
import { Checkbox, Input, SearchInput, Select } from "../../ui";
import styles from "./history.module.css";

export function useFilters() {
  return {
    processor: useParam("processor"),
    attribute: useParam("attribute"),
    value: useParam("value"),
    failed: useParam("failed") === "true" || undefined,
  };
}

export const clearFilters = () => setParams({ processor: "", attribute: "", value: "", failed: "" });

/** `attributes` are the names to suggest. */
export function Filters({ attributes, children }: { attributes: string[]; children: ReactNode }) {
  const { processor = "", attribute = "", value = "", failed = false } = useFilters();
  const processors = Object.keys(useFlow((flow) => flow.processors));
  // The history also knows processors that have since been deleted.
  const names = new Set([...processors, processor].filter(Boolean));
  const suggestions = useId();
  return (
    <div role="search" className={styles.filters}>
      <SearchInput
        className={styles.value}
        aria-label="Value"
        placeholder={attribute ? `The whole value of ${attribute}` : "Search attribute values"}
        value={value}
        onChange={(event) => setParams({ value: event.target.value })}
      />
      <Input
        className={styles.narrow}
        aria-label="Attribute"
        placeholder="In any attribute"
        list={suggestions}
        value={attribute}
        onChange={(event) => setParams({ attribute: event.target.value })}
      />
      <datalist id={suggestions}>
        {attributes.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <Select
        className={styles.narrow}
        aria-label="Processor"
        value={processor}
        onChange={(processor) => setParams({ processor })}
        options={[{ value: "", label: "All processors" }, ...names]}
      />
      <Checkbox label="Failures only" checked={failed} onChange={(is) => setParams({ failed: is ? "true" : "" })} />
      {children}
    </div>
  );
}
