import { control } from "../flow";
import { applyDrafts } from "../settings/draft/apply";
import { ask, Button, Dialog, Message } from "../ui";

const askAboutDrafts = (names: string[]) =>
  ask<"apply" | "leave">((answer) => (
    <Dialog
      title="Apply your changes first?"
      description={<Message text={`You have not applied what you typed for \`${names.join("`, `")}\`.`} />}
      onClose={() => answer()}
      footer={
        <>
          <Button onClick={() => answer("leave")}>Start without them</Button>
          <Button variant="primary" autoFocus onClick={() => answer("apply")}>
            Apply and start
          </Button>
        </>
      }
    />
  ));

/** Someone who types a setting and presses Start expects the flow to run with it. */
export async function startFlow(drafted: string[]) {
  const choice = drafted.length > 0 ? await askAboutDrafts(drafted) : "leave";
  if (choice === "leave" || (choice === "apply" && (await applyDrafts(drafted)))) await control("start");
}
