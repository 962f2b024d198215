import { useState } from "react";

import { api, queryClient, useSession } from "../../api";
import { ask, Field, FormDialog, Input, toast } from "../../ui";
import { NewPasswordField } from "./fields";

function PasswordDialog({ onClose }: { onClose: () => void }) {
  const { user } = useSession();
  const [current, setCurrent] = useState("");
  const [password, setPassword] = useState("");
  const [repeated, setRepeated] = useState("");

  async function submit() {
    if (password !== repeated) throw new Error("The two passwords differ.");
    await api.PUT("/api/session/password", { body: { current: current || undefined, password } });
    void queryClient.invalidateQueries({ predicate: ({ queryKey }) => ["session", "users"].includes(`${queryKey}`) });
    toast("Your password is saved.");
  }

  return (
    <FormDialog
      title={user.has_password ? "Change your password" : "Set a password"}
      description={
        <>
          You will sign in as <strong>{user.name}</strong>. Your other sessions will end.
        </>
      }
      action="Save password"
      submit={submit}
      onClose={onClose}
    >
      {/* It tells a password manager whose password this is. */}
      <input hidden readOnly autoComplete="username" value={user.name} />
      {user.has_password && (
        <Field label="Current password" help="Not needed if you signed in with a link.">
          <Input
            type="password"
            autoComplete="current-password"
            value={current}
            onChange={(event) => setCurrent(event.target.value)}
          />
        </Field>
      )}
      <NewPasswordField label="New password" value={password} onChange={setPassword} />
      <Field label="Repeat it">
        <Input
          required
          type="password"
          autoComplete="new-password"
          value={repeated}
          onChange={(event) => setRepeated(event.target.value)}
        />
      </Field>
    </FormDialog>
  );
}

export const askPassword = () => ask((close) => <PasswordDialog onClose={close} />);
