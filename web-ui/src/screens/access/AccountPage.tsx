import { useSession } from "../../api";
import { Button, Callout, Card, Message, Page, Row, Section } from "../../ui";
import { roleLabel } from "./fields";
import { askPassword } from "./PasswordDialog";
import { Tokens } from "./Tokens";

export default function AccountPage() {
  const { user, hasAccount } = useSession();
  return (
    <Page title="Account" description={`${user.name} · ${roleLabel(user.role)}`}>
      {hasAccount ? (
        <Section title="Password">
          <Card padded>
            <Row style={{ justifyContent: "space-between" }}>
              {user.has_password
                ? "Changing your password ends your other sessions."
                : "You have no password yet, so you can sign in only with a link from the server."}
              <Button onClick={askPassword}>{user.has_password ? "Change password" : "Set password"}</Button>
            </Row>
          </Card>
        </Section>
      ) : (
        <Callout>
          <Message text="You came in with `MILLRACE_TOKEN`, which has no password and cannot make tokens. For those, add a user and sign in." />
        </Callout>
      )}
      <Tokens />
    </Page>
  );
}
