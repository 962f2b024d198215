import { useCatalog, useSession } from "../../api";
import { INSPECTOR_WIDTH } from "../../shell/panels";
import { Button, CategoryIcon } from "../../ui";
import { GAP, shifted } from "../model/geometry";
import { spotInView } from "../state/camera";
import { addProcessor } from "../state/commands";
import { addToSelection } from "../state/pickers";
import { useScene } from "../state/scene";
import styles from "./chrome.module.css";

const STARTS = {
  InvokeHTTP: "Poll an API",
  ListenHTTP: "Receive a webhook",
  ConsumeKafka: "Read from Kafka",
  GetFile: "Watch a folder",
};

/** The inspector is about to take the right of the window, and the flow will grow downward. */
const firstSpot = () => shifted(spotInView(), -INSPECTOR_WIDTH / 2, -GAP.height);

/** What an empty canvas shows. */
export function Invitation() {
  const { canEdit } = useSession();
  const { processors } = useCatalog();
  const { boxes, group } = useScene();
  if (boxes.size > 0) return null;
  if (!canEdit) {
    return (
      <div className={styles.invitation}>
        <h2>This {group ? "group" : "flow"} is empty</h2>
        <p className="muted">What an editor adds will show here at once.</p>
      </div>
    );
  }
  return (
    <div className={styles.invitation}>
      <h2>Where does the data come from?</h2>
      <p className="muted">Pick a first step. Nothing runs until you start it.</p>
      <div className={styles.starts}>
        {Object.entries(STARTS).map(([name, label]) => {
          const type = processors.find((type) => type.name === name);
          return (
            type && (
              <button key={name} type="button" onClick={() => addProcessor(type, { fallback: firstSpot() })}>
                <CategoryIcon category={type.category} size={32} />
                <span>
                  <strong>{label}</strong> <small>{name}</small>
                </span>
              </button>
            )
          );
        })}
      </div>
      <Button onClick={() => addToSelection()}>See all {processors.length} processors</Button>
      <p className="muted">Or just start typing, or paste a flow's YAML.</p>
    </div>
  );
}
