import { useState } from "react";

import { reveal, shortName } from "../../flow";
import { Button, Kbd, plural, useShortcut } from "../../ui";
import { applyDraft, applyDrafts, dropDraft } from "../draft/apply";
import { changesOf } from "../draft/draft";
import { useDraft, useDrafted } from "../draft/store";
import { useTypedSecret } from "../form/secrets";
import styles from "../settings.module.css";

function OtherDrafts({ names }: { names: string[] }) {
  return (
    <div className={styles.otherDrafts}>
      <span className="truncate">
        Not yet applied in{" "}
        {names.map((name, index) => (
          <span key={name}>
            {index > 0 && ", "}
            <button type="button" className={styles.link} onClick={() => reveal(name)}>
              {shortName(name)}
            </button>
          </span>
        ))}
      </span>
      <Button size="sm" onClick={() => applyDrafts(names)}>
        {names.length > 1 ? "Apply those" : "Apply that"}
      </Button>
    </div>
  );
}

/** The foot of the inspector, for as long as any typing is not live. */
export function DraftBar({ name }: { name: string }) {
  const draft = useDraft(name);
  const others = useDrafted().filter((other) => other !== name);
  const isTypingSecret = useTypedSecret(({ store }) => store !== undefined);
  const [isBusy, setBusy] = useState(false);

  async function apply() {
    if (isBusy) return;
    setBusy(true);
    await applyDraft(name);
    setBusy(false);
  }
  const shortcut = { label: "Apply the settings", group: "Settings", inFields: true };
  useShortcut({ keys: "mod+enter", ...shortcut }, apply);
  useShortcut({ keys: "mod+s", ...shortcut }, apply);

  return (
    <>
      {others.length > 0 && <OtherDrafts names={others} />}
      {(draft || isTypingSecret) && (
        <div className={styles.draftBar}>
          <strong role="status" className="truncate">
            {plural(draft ? changesOf(draft).length : 1, "change")} not applied
          </strong>
          {draft && <Button onClick={() => dropDraft(name)}>Revert</Button>}
          <Button variant="primary" aria-label="Apply" aria-keyshortcuts="Control+Enter" busy={isBusy} onClick={apply}>
            Apply
          </Button>
          <span aria-hidden>
            <Kbd keys="mod+enter" />
          </span>
        </div>
      )}
    </>
  );
}
