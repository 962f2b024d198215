import { useMutation } from "@tanstack/react-query";
import { useState, type ReactNode } from "react";

import { api, body } from "../../api";
import { setToken } from "../../api/token";
import { useTitle } from "../../app/title";
import { Button, Card, Dialog, ErrorCallout, Field, Input, Logo, Message } from "../../ui";
import styles from "./access.module.css";

function useSignIn(knownName = "") {
  const [name, setName] = useState(knownName);
  const [password, setPassword] = useState("");
  const { mutate, isPending, error } = useMutation({
    mutationFn: () => body(api.POST("/api/session", { body: { name: name.trim(), password } })),
    onSuccess: ({ token }) => setToken(token),
  });
  const fields = (
    <>
      <Field label="Name">
        <Input
          required
          autoFocus={!knownName}
          autoComplete="username"
          autoCapitalize="none"
          value={name}
          onChange={(event) => setName(event.target.value)}
        />
      </Field>
      <Field label="Password">
        <Input
          required
          autoFocus={Boolean(knownName)}
          type="password"
          autoComplete="current-password"
          value={password}
          onChange={(event) => setPassword(event.target.value)}
        />
      </Field>
      <ErrorCallout error={error} />
      <Button type="submit" variant="primary" size="lg" busy={isPending} className={styles.submit}>
        Sign in
      </Button>
    </>
  );
  return { fields, submit: () => mutate() };
}

function LinkAdvice() {
  return (
    <p className={styles.advice}>
      No password yet? Open the link that the server printed when it started. For a new link, start it with{" "}
      <Message text="`millrace serve --sign-in-link`" />.
    </p>
  );
}

export function Doorway({ title, children }: { title: string; children: ReactNode }) {
  useTitle(title);
  return (
    <main className={styles.doorway}>
      <Logo size={44} />
      <h1>{title}</h1>
      {children}
    </main>
  );
}

export function SignInPage() {
  const { fields, submit } = useSignIn();
  return (
    <Doorway title="Sign in to Millrace">
      <Card>
        <form
          className={styles.form}
          onSubmit={(event) => {
            event.preventDefault();
            submit();
          }}
        >
          {fields}
        </form>
      </Card>
      <LinkAdvice />
    </Doorway>
  );
}

export function SignInAgain({ name }: { name: string }) {
  const { fields, submit } = useSignIn(name);
  return (
    <Dialog title="Sign in again" description="Your session has ended. What you typed is still here." onSubmit={submit}>
      {fields}
      <LinkAdvice />
    </Dialog>
  );
}
