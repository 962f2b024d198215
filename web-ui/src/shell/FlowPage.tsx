import { useEffect } from "react";

import { flowHref, openFlow, useOpenFlow } from "../flow";
import { ErrorBoundary, ErrorState, Loading, Row } from "../ui";
import styles from "./shell.module.css";
import { VIEWS } from "./views";

export function FlowPage({ name, view }: { name: string; view: string }) {
  useEffect(() => openFlow(name), [name]);
  const isLoaded = useOpenFlow((open) => open.flow?.name === name);
  const error = useOpenFlow((open) => open.error);
  const entry = VIEWS.find((entry) => entry.view === view);
  if (!isLoaded) return error ? <ErrorState error={error} /> : <Loading />;
  return (
    <>
      <header className={styles.bar}>
        <Row>
          {VIEWS.map(({ view, label }) => (
            <a key={view} href={flowHref(name, view)}>
              {label}
            </a>
          ))}
        </Row>
      </header>
      <main className={styles.main}>
        <ErrorBoundary key={view}>{entry && <entry.Component />}</ErrorBoundary>
      </main>
    </>
  );
}
