import { useQuery } from "@tanstack/react-query";

import { api, body } from "../../api";
import { setToken, useToken } from "../../api/token";
import { href, navigate } from "../../app/router";
import { flowHref } from "../../flow";
import { Button, ErrorCallout, Loading } from "../../ui";
import { Doorway } from "./SignIn";

const leave = (hash: string) => navigate(hash, { replace: true });

async function enter(code: string) {
  history.replaceState(null, "", href([]));
  try {
    setToken((await body(api.POST("/api/welcome", { body: { code } }))).token);
  } catch (error) {
    // Someone who is signed in may well click the same link again, and need not hear that it is spent.
    if (!useToken.getState()) throw error;
  }
  const flows = await body(api.GET("/api/flows"));
  const [only] = flows;
  return leave(only && flows.length === 1 ? flowHref(only.name) : href([]));
}

export function Welcome({ code }: { code: string }) {
  // A code works once, so it must not be sent again when queries are refreshed.
  const { error } = useQuery({ queryKey: ["welcome", code], queryFn: () => enter(code), staleTime: "static" });
  if (!error) return <Loading />;
  return (
    <Doorway title="That link did not work">
      <ErrorCallout error={error} />
      <Button size="lg" onClick={() => leave(href([]))}>
        Sign in with a password
      </Button>
    </Doorway>
  );
}
