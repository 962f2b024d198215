import { useQuery } from "@tanstack/react-query";
import { KeyRound, Plus } from "lucide-react";
import { useState } from "react";

import { api, body, useSession, type Schema } from "../../api";
import {
  Ago,
  ask,
  Badge,
  Button,
  Card,
  confirm,
  CopyButton,
  Dialog,
  EmptyState,
  Field,
  formatDate,
  FormDialog,
  Input,
  Loaded,
  Message,
  Row,
  Section,
  Select,
  Table,
  toastError,
} from "../../ui";
import { RoleField, roleLabel } from "./fields";

const LIFETIMES = [
  { value: "30", label: "In 30 days" },
  { value: "90", label: "In 90 days" },
  { value: "365", label: "In a year" },
  { value: "", label: "Never" },
];

function NewTokenDialog({ answer }: { answer: (token?: string) => void }) {
  const { user } = useSession();
  const [name, setName] = useState("");
  const [role, setRole] = useState<Schema["Role"]>("viewer");
  const [days, setDays] = useState("90");
  async function submit() {
    const request = { name, role, expires_in_days: days ? Number(days) : undefined };
    answer((await body(api.POST("/api/tokens", { body: request }))).token);
  }
  return (
    <FormDialog title="New token" action="Create token" submit={submit} onClose={answer}>
      <Field label="Name" help="What it is for, such as “deploy script”.">
        <Input required value={name} onChange={(event) => setName(event.target.value)} />
      </Field>
      <RoleField value={role} onChange={setRole} highest={user.role} />
      <Field label="Expires">
        <Select value={days} onChange={setDays} options={LIFETIMES} />
      </Field>
    </FormDialog>
  );
}

const showOnce = (token: string) =>
  ask((close) => (
    <Dialog
      title="Copy your token"
      description="It is shown only this once."
      size="md"
      onClose={() => close()}
      onSubmit={close}
      footer={
        <Button type="submit" variant="primary">
          Done
        </Button>
      }
    >
      <Row>
        <Input mono readOnly aria-label="Token" value={token} onFocus={(event) => event.target.select()} />
        <CopyButton variant="default" label="Copy the token" text={token} />
      </Row>
    </Dialog>
  ));

export function Tokens() {
  const { isAdmin, hasAccount } = useSession();
  const tokens = useQuery({ queryKey: ["tokens"], queryFn: () => body(api.GET("/api/tokens")) });

  async function add() {
    const token = await ask<string>((answer) => <NewTokenDialog answer={answer} />);
    if (token) await Promise.all([showOnce(token), tokens.refetch()]);
  }

  async function revoke({ id, name }: Schema["Token"]) {
    const message = "Whatever uses it stops working at once.";
    if (!(await confirm({ title: `Revoke “${name}”?`, message, action: "Revoke token", danger: true }))) return;
    await api.DELETE("/api/tokens/{id}", { params: { path: { id } } }).catch(toastError);
    await tokens.refetch();
  }

  const row = (token: Schema["Token"]) => (
    <tr key={token.id}>
      <td className="truncate">{token.name}</td>
      {isAdmin && <td>{token.owner}</td>}
      <td>
        <Badge>{roleLabel(token.role)}</Badge>
      </td>
      <td className="muted">
        <Ago at={token.created_at} />
      </td>
      <td className="muted">{token.expires_at ? formatDate(token.expires_at) : "Never"}</td>
      <td>
        <Button size="sm" aria-label={`Revoke ${token.name}`} onClick={() => revoke(token)}>
          Revoke
        </Button>
      </td>
    </tr>
  );

  return (
    <Section
      title="Tokens"
      description={
        <Message text="For scripts, and for commands such as `millrace apply`, which read `MILLRACE_TOKEN`." />
      }
      actions={
        hasAccount && (
          <Button icon={Plus} onClick={add}>
            New token
          </Button>
        )
      }
    >
      <Card>
        <Loaded query={tokens}>
          {(list) =>
            list.length === 0 ? (
              <EmptyState icon={KeyRound} title="No tokens">
                A token lets a script use the API without your password.
              </EmptyState>
            ) : (
              <Table
                label="Tokens"
                columns={["Name", isAdmin && "Owner", "Role", "Created", "Expires", { hidden: "Actions" }]}
              >
                <tbody>{list.map(row)}</tbody>
              </Table>
            )
          }
        </Loaded>
      </Card>
    </Section>
  );
}
