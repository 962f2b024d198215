import { ChevronLeft, ChevronRight } from "lucide-react";

import { IconButton } from "../../ui";
import styles from "./preview.module.css";

/** Goes round from the last to the first, so that neither button ever loses the focus by being disabled. */
export function Stepper(props: { what: string; index: number; count: number; onChange: (index: number) => void }) {
  const { what, index, count, onChange } = props;
  if (count < 2) return null;
  const step = (by: number) => onChange((index + by + count) % count);
  return (
    <div className={styles.stepper}>
      <IconButton size="sm" icon={ChevronLeft} label={`Previous ${what}`} onClick={() => step(-1)} />
      <span className="numeric">
        {index + 1} of {count}
      </span>
      <IconButton size="sm" icon={ChevronRight} label={`Next ${what}`} onClick={() => step(1)} />
    </div>
  );
}
