import { FlaskConical } from "lucide-react";

import { useSession, type Schema } from "../../api";
import { setDockOpen } from "../../shell/panels";
import { Button, InlineMarkdown, Markdown, messageOf, toast } from "../../ui";
import { changeSettings, getDrafts, setDraft } from "../draft/store";
import { choose } from "../preview/chosen";
import styles from "../settings.module.css";
import { exampleInput, withExample } from "./examples";
import { showTab } from "./tab";

async function tryExample(
  name: string,
  type: Schema["ProcessorType"],
  { settings, input }: Schema["ProcessorExample"],
) {
  const before = getDrafts().get(name);
  changeSettings(name, await withExample(type.fields, settings));
  choose(name, { isWriting: true, written: exampleInput(input ?? "") });
  setDockOpen(true);
  showTab("settings");
  toast("The example is in the form. Nothing is live until you apply it.", {
    label: "Take it out",
    run() {
      setDraft(name, before);
      choose(name, { isWriting: false, written: undefined });
    },
  });
}

export function HelpTab({ name, type }: { name: string; type: Schema["ProcessorType"] }) {
  const { canEdit } = useSession();
  return (
    <div className={styles.tab}>
      <Markdown text={type.description} />
      {type.writes.length > 0 && (
        <section className={styles.section}>
          <h3>Attributes that it writes</h3>
          <p>
            <InlineMarkdown
              text={type.writes.map((each) => (each === "*" ? "Those that you name" : `\`${each}\``)).join(", ")}
            />
          </p>
        </section>
      )}
      {type.examples.length > 0 && (
        <section className={styles.section}>
          <h3>Examples</h3>
          {type.examples.map((example) => {
            const isRefused = typeof example.input !== "string";
            return (
              <article key={example.title} className={styles.example}>
                <header>
                  <h4>{messageOf(example.title)}</h4>
                  {canEdit && !isRefused && (
                    <Button
                      size="sm"
                      icon={FlaskConical}
                      aria-label={`Try: ${example.title}`}
                      onClick={() => tryExample(name, type, example)}
                    >
                      Try
                    </Button>
                  )}
                </header>
                <dl>
                  <dt>Settings</dt>
                  <dd>{example.settings}</dd>
                  {example.input && (
                    <>
                      <dt>In</dt>
                      <dd>{example.input}</dd>
                    </>
                  )}
                  <dt>{isRefused ? "Refused" : "Out"}</dt>
                  <dd>{example.expected}</dd>
                </dl>
              </article>
            );
          })}
        </section>
      )}
    </div>
  );
}
