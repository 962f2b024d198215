import { Component, Suspense, type ReactNode } from "react";

import { ErrorState, Loading } from "./notices";

/** Keeps a fault, or the wait for lazy code, to one part of the screen. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { error?: unknown }> {
  override state: { error?: unknown } = {};

  static getDerivedStateFromError(error: unknown) {
    return { error };
  }

  override render() {
    const { error } = this.state;
    if (!error) return <Suspense fallback={<Loading />}>{this.props.children}</Suspense>;
    const retry = () => this.setState({ error: undefined });
    return <ErrorState title="This part of the editor failed" error={error} retry={retry} />;
  }
}
