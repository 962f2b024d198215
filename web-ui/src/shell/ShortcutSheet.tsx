import { create } from "zustand";

import { Dialog, Kbd, useShortcut, useShortcutList, type ShortcutHelp } from "../ui";
import styles from "./ShortcutSheet.module.css";

const useShown = create(() => false);

export const showShortcuts = () => useShown.setState(true, true);

function Group({ name, shortcuts }: { name: string; shortcuts: ShortcutHelp[] }) {
  return (
    <section className={styles.group}>
      <h3>{name}</h3>
      <dl>
        {[...Map.groupBy(shortcuts, ({ label }) => label)].map(([label, ways]) => (
          <div key={label}>
            <dt>{label}</dt>
            {[...new Set(ways.map(({ keys }) => keys))].map((keys) => (
              <dd key={keys}>
                <Kbd keys={keys} />
              </dd>
            ))}
          </div>
        ))}
      </dl>
    </section>
  );
}

function Sheet() {
  const groups = Map.groupBy(useShortcutList(), ({ group }) => group);
  return (
    <Dialog
      size={groups.size > 2 ? "lg" : "sm"}
      title="Keyboard shortcuts"
      description="These work in the view that is open."
      onClose={() => useShown.setState(false, true)}
    >
      <div className={styles.columns}>
        {[...groups].map(([name, shortcuts]) => (
          <Group key={name} name={name} shortcuts={shortcuts} />
        ))}
      </div>
    </Dialog>
  );
}

export function ShortcutSheet() {
  useShortcut({ keys: "?", label: "Show this sheet", group: "General" }, showShortcuts);
  return useShown() && <Sheet />;
}
