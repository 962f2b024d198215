import { useQuery } from "@tanstack/react-query";
import { useState } from "react";

import { useFlowName } from "../../flow";
import { Button, ErrorCallout, Popover, SearchInput, Spinner } from "../../ui";
import styles from "../form/form.module.css";
import { TestResult } from "./ServiceDialog";
import { testService } from "./services";

interface ChoicesProps {
  service: string;
  label: string;
  onPick: (choice: string) => void;
}

const MOST_SHOWN = 200;

function Choices({ service, onPick }: ChoicesProps) {
  const [search, setSearch] = useState("");
  const { data, error, isPending } = useQuery({
    queryKey: ["choices", useFlowName(), service],
    queryFn: () => testService(service),
  });
  const wanted = search.trim();
  const found = (data?.choices ?? []).filter((choice) => choice.toLowerCase().includes(wanted.toLowerCase()));
  const offered =
    wanted && !found.includes(wanted) ? [...found.slice(0, MOST_SHOWN), wanted] : found.slice(0, MOST_SHOWN);
  return (
    <>
      <SearchInput
        aria-label="Find, or type a new name"
        placeholder="Find, or type a new name"
        value={search}
        onChange={(event) => setSearch(event.target.value)}
        onKeyDown={({ key }) => key === "Enter" && offered[0] && onPick(found.includes(wanted) ? wanted : offered[0])}
      />
      {isPending && <Spinner label={`Asking ${service}`} />}
      <ErrorCallout error={error} />
      {data?.ok === false && <TestResult result={data} />}
      {data?.ok && offered.length === 0 && <p className="muted">There are none yet. Type a name.</p>}
      <ul>
        {offered.map((choice) => (
          <li key={choice}>
            <Button variant="ghost" onClick={() => onPick(choice)}>
              <span className="truncate">{found.includes(choice) ? choice : `Use “${choice}”`}</span>
            </Button>
          </li>
        ))}
      </ul>
    </>
  );
}

/** Offers what a service really has, such as a Kafka cluster's topics. */
export function ChoicesPicker(props: ChoicesProps) {
  const [isOpen, setOpen] = useState(false);
  const trigger = (
    <button type="button" className={styles.link}>
      Pick from {props.service}
    </button>
  );
  return (
    <Popover
      label={`${props.label} in ${props.service}`}
      align="end"
      open={isOpen}
      onOpenChange={setOpen}
      trigger={trigger}
      className={styles.choices}
    >
      <Choices {...props} onPick={(choice) => (props.onPick(choice), setOpen(false))} />
    </Popover>
  );
}
