import { useQuery } from "@tanstack/react-query";
import { Ellipsis, KeyRound, Plus, Trash2, Users } from "lucide-react";
import { useState } from "react";

import { api, body, queryClient, sessionQuery, useSession, type Schema } from "../../api";
import {
  Ago,
  ask,
  Badge,
  Button,
  Card,
  confirm,
  EmptyState,
  Field,
  FormDialog,
  IconButton,
  Input,
  Loaded,
  Menu,
  Page,
  Row,
  Select,
  Table,
  toast,
  toastError,
} from "../../ui";
import styles from "./access.module.css";
import { NewPasswordField, RoleField, roleLabel, roleOptions } from "./fields";

const refresh = () => queryClient.invalidateQueries({ queryKey: ["users"] });

function AddUserDialog({ onClose }: { onClose: () => void }) {
  const [name, setName] = useState("");
  const [role, setRole] = useState<Schema["Role"]>("viewer");
  const [password, setPassword] = useState("");
  const submit = () => api.POST("/api/users", { body: { name: name.trim(), role, password } }).then(refresh);
  return (
    <FormDialog title="Add a user" action="Add user" submit={submit} onClose={onClose}>
      <Field label="Name">
        <Input required value={name} onChange={(event) => setName(event.target.value)} />
      </Field>
      <RoleField value={role} onChange={setRole} />
      <NewPasswordField label="Password" value={password} onChange={setPassword} />
    </FormDialog>
  );
}

function ResetPasswordDialog({ name, onClose }: { name: string; onClose: () => void }) {
  const [password, setPassword] = useState("");
  async function submit() {
    await api.PATCH("/api/users/{name}", { params: { path: { name } }, body: { password } });
    toast(`The password for ${name} is saved.`);
    await refresh();
  }
  return (
    <FormDialog
      title={`Set a password for ${name}`}
      description="Their sessions will end."
      action="Save password"
      submit={submit}
      onClose={onClose}
    >
      <NewPasswordField label="New password" value={password} onChange={setPassword} />
    </FormDialog>
  );
}

function UserRow({ user: { name, role, has_password, created_at } }: { user: Schema["User"] }) {
  const isMe = useSession().user.name === name;
  const params = { path: { name } };

  async function changeRole(role: Schema["Role"]) {
    const message = "You will no longer be able to manage users, or to change this back.";
    if (isMe && !(await confirm({ title: "Stop being an admin?", message, action: "Change my role", danger: true })))
      return;
    await api.PATCH("/api/users/{name}", { params, body: { role } });
    toast(`The role of ${name} is now ${roleLabel(role)}.`);
    await (isMe ? queryClient.invalidateQueries(sessionQuery) : refresh());
  }

  async function remove() {
    const message = "Their sessions and tokens end at once. The changes that they made stay.";
    if (!(await confirm({ title: `Remove ${name}?`, message, action: "Remove user", danger: true }))) return;
    await api.DELETE("/api/users/{name}", { params }).then(refresh, toastError);
  }

  const resetPassword = () => ask((close) => <ResetPasswordDialog name={name} onClose={close} />);
  return (
    <tr>
      <td className="truncate">
        <Row>
          <span className="truncate">{name}</span>
          {isMe && <Badge tone="accent">You</Badge>}
          {!has_password && <Badge tone="warning">No password</Badge>}
        </Row>
      </td>
      <td>
        <Select
          aria-label={`Role of ${name}`}
          className={styles.role}
          value={role}
          options={roleOptions}
          onChange={(role) => changeRole(role).catch(toastError)}
        />
      </td>
      <td className="muted">
        <Ago at={created_at} />
      </td>
      <td>
        <Menu
          trigger={<IconButton icon={Ellipsis} label={`Actions for ${name}`} />}
          items={[
            { label: "Set password…", icon: KeyRound, onSelect: resetPassword },
            { label: "Remove…", icon: Trash2, danger: true, onSelect: remove },
          ]}
        />
      </td>
    </tr>
  );
}

export default function UsersPage() {
  const users = useQuery({ queryKey: ["users"], queryFn: () => body(api.GET("/api/users")) });
  const add = () => ask((close) => <AddUserDialog onClose={close} />);
  return (
    <Page
      title="Users"
      description="Viewers watch, editors change flows and see their data, and admins also manage users."
      actions={
        <Button variant="primary" icon={Plus} onClick={add}>
          Add user
        </Button>
      }
    >
      <Card>
        <Loaded query={users}>
          {(list) =>
            list.length === 0 ? (
              <EmptyState icon={Users} title="No users yet">
                Add one for each person, so that every change bears a name.
              </EmptyState>
            ) : (
              <Table label="Users" columns={["Name", "Role", "Added", { hidden: "Actions" }]}>
                <tbody>
                  {list.map((user) => (
                    <UserRow key={user.name} user={user} />
                  ))}
                </tbody>
              </Table>
            )
          }
        </Loaded>
      </Card>
    </Page>
  );
}
