import { ArrowRight, Plus, X } from "lucide-react";

import { useSession, type Schema } from "../../api";
import { asMap, fullName, groupNode, groupOf, pathOf, resolveTarget, reveal, routesOf } from "../../flow";
import { tryEdit, useFlow, type Edit, type Flow, type Target } from "../../flow";
import { Button, Callout, IconButton, InlineMarkdown, Menu, type MenuItem } from "../../ui";
import { useHasDraft } from "../draft/store";
import { Problems } from "../form/Problems";
import { isWithin } from "../form/shapes";
import styles from "../settings.module.css";

const OTHERS = "others";
const FAILURE = "failure";
const DEFAULTS = { dead_letters: "To the dead letters", retry: "Tried again", end: "Ends" };

/** Everything that a route from `group` can name, as it is written there. */
function destinations({ tree }: Flow, group: string) {
  const keys = (section: string, of = group) => Object.keys(asMap(groupNode(tree, of)[section]));
  const inputs = keys("groups").flatMap((inner) =>
    keys("inputs", fullName(group, inner)).map((port) => `${inner}/${port}`),
  );
  return [...keys("processors"), ...inputs, ...keys("outputs")];
}

interface RouteProps {
  name: string;
  relationship: string;
  type?: Schema["RelationshipType"];
  /** Where it goes while it has no route of its own. */
  otherwise: string | undefined;
}

function Route({ name, relationship, type, otherwise }: RouteProps) {
  const flow = useFlow();
  const { canEdit } = useSession();
  const targets = routesOf(flow.tree, name).get(relationship) ?? [];
  const resolve = (target: string) => (target === "end" ? target : resolveTarget(flow.tree, groupOf(name), target));
  const wire = { from: name, relationships: [relationship] };
  const connect = (target: string) => tryEdit([{ op: "connect", ...wire, to: resolve(target) ?? target }]);

  function removal({ to }: Target, index: number): Edit {
    const path = [...pathOf(name), "routes", relationship];
    const resolved = to !== "end" && resolve(to);
    if (resolved) return { op: "disconnect", ...wire, to: resolved };
    return { op: "remove", path: targets.length > 1 ? [...path, String(index)] : path };
  }
  const free = destinations(flow, groupOf(name)).filter(
    (each) => !targets.some(({ to }) => resolve(to) === resolve(each)),
  );
  const items: MenuItem[] = [
    { label: "End it here", disabled: targets[0]?.to === "end", onSelect: () => connect("end") },
    "separator",
    { heading: "Send it to" },
    ...free.map((label) => ({ label, onSelect: () => connect(label) })),
  ];
  const problems = flow.problems.filter((each) => each.name === name && isWithin(each.field, `routes.${relationship}`));

  return (
    <li aria-label={relationship} className={styles.route}>
      <div className={styles.targets}>
        <strong className="mono">{relationship}</strong>
        <ArrowRight size={13} />
        {targets.map((target, index) => {
          const resolved = target.to !== "end" && resolve(target.to);
          return (
            <span key={index} className={styles.target}>
              {resolved ? (
                <button type="button" className={styles.link} onClick={() => reveal(resolved)}>
                  {target.to}
                </button>
              ) : (
                target.to
              )}
              {canEdit && (
                <IconButton
                  size="sm"
                  icon={X}
                  label={`Stop sending ${relationship} to ${target.to}`}
                  onClick={() => tryEdit([removal(target, index)])}
                />
              )}
            </span>
          );
        })}
        {targets.length === 0 && (
          <span className={otherwise ? "muted" : styles.missing}>{otherwise ?? "Needs a route"}</span>
        )}
        {canEdit && (
          <Menu
            items={items}
            trigger={
              <Button size="sm" icon={Plus} aria-label={`Route ${relationship}`} className={styles.last}>
                Route
              </Button>
            }
          />
        )}
      </div>
      {type && (
        <p className={styles.help}>
          <InlineMarkdown text={type.description} />
        </p>
      )}
      {targets.length > 0 && <Problems problems={problems} />}
    </li>
  );
}

const REST = { name: OTHERS, description: "Every relationship that has neither a route nor a default." };

export function RoutesTab({ name, type }: { name: string; type: Schema["ProcessorType"] | undefined }) {
  const flow = useFlow();
  const hasDraft = useHasDraft(name);
  const routes = routesOf(flow.tree, name);
  const types = [...(type?.relationships ?? []), REST];
  const known = flow.processors[name]?.relationships ?? [];
  const names = new Set([...known, ...types.map((each) => each.name), ...routes.keys()]);
  [FAILURE, OTHERS].forEach((last) => names.delete(last));

  function otherwise(relationship: string, type: Schema["RelationshipType"] | undefined) {
    if (relationship === OTHERS) return "Not used";
    if (type?.default) return `${DEFAULTS[type.default]}, by default`;
    return routes.has(OTHERS) && !routes.has(relationship) ? "As for others" : undefined;
  }
  return (
    <div className={styles.tab}>
      {hasDraft && <Callout>These are the routes of the settings as applied. A change here is live at once.</Callout>}
      <ul>
        {[...names, FAILURE, OTHERS].map((relationship) => {
          const type = types.find((each) => each.name === relationship);
          return (
            <Route key={relationship} {...{ name, relationship, type }} otherwise={otherwise(relationship, type)} />
          );
        })}
      </ul>
    </div>
  );
}
