import type { Schema } from "../../api";
import { Field, Input, Select } from "../../ui";

type Role = Schema["Role"];

/** Least first. */
const ROLES: { value: Role; label: string; help: string }[] = [
  { value: "viewer", label: "Viewer", help: "Sees flows and their figures, but no content." },
  { value: "editor", label: "Editor", help: "Changes flows and sees their data. A flow can run code on the server." },
  { value: "admin", label: "Admin", help: "Does all that an editor does, manages users and reads the audit trail." },
];

const rankOf = (role: Role) => ROLES.findIndex(({ value }) => value === role);
export const roleLabel = (role: Role) => ROLES[rankOf(role)]?.label ?? role;
export const roleOptions = ROLES.map(({ value, label }) => ({ value, label }));

export function RoleField(props: { value: Role; onChange: (role: Role) => void; highest?: Role }) {
  const { value, onChange, highest = "admin" } = props;
  return (
    <Field label="Role" help={ROLES[rankOf(value)]?.help}>
      <Select value={value} onChange={onChange} options={roleOptions.slice(0, rankOf(highest) + 1)} />
    </Field>
  );
}

export function NewPasswordField(props: { label: string; value: string; onChange: (password: string) => void }) {
  return (
    <Field label={props.label} help="At least 8 characters.">
      <Input
        required
        type="password"
        autoComplete="new-password"
        value={props.value}
        onChange={(event) => props.onChange(event.target.value)}
      />
    </Field>
  );
}
