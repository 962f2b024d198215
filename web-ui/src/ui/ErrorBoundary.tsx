import { CircleAlert } from "lucide-react";
import { Component, Suspense, type ReactNode } from "react";

import { Button } from "./Button";
import { EmptyState, Loading } from "./notices";
import { messageOf } from "./toast";

/** Keeps a fault, or the wait for lazy code, to one part of the screen. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { error?: unknown }> {
  override state: { error?: unknown } = {};

  static getDerivedStateFromError(error: unknown) {
    return { error };
  }

  override render() {
    const { error } = this.state;
    if (!error) return <Suspense fallback={<Loading />}>{this.props.children}</Suspense>;
    const actions = (
      <>
        <Button onClick={() => this.setState({ error: undefined })}>Try again</Button>
        <Button onClick={() => location.reload()}>Reload the page</Button>
      </>
    );
    return (
      <EmptyState icon={CircleAlert} title="This part of the editor failed" action={actions}>
        {messageOf(error)}
      </EmptyState>
    );
  }
}
