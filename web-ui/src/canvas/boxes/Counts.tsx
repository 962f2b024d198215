import { useSession } from "../../api";
import { viewHref } from "../../flow";
import { Badge, formatCount } from "../../ui";
import { apart } from "./apart";
import styles from "./boxes.module.css";

interface CountsProps {
  held: number;
  deadLetters: number;
  /** Whose dead letters the link shows. With none, all of them. */
  processor?: string;
  isEdited?: boolean;
}

/** The tags on a box's top edge. */
export function Counts({ held, deadLetters, processor, isEdited }: CountsProps) {
  const { canEdit } = useSession();
  const dead = <Badge tone="danger">{`${formatCount(deadLetters)} dead letter${deadLetters === 1 ? "" : "s"}`}</Badge>;
  return (
    <>
      {(isEdited || held > 0) && (
        <div className={styles.tags}>
          {isEdited && <Badge tone="warning">Not applied</Badge>}
          {held > 0 && <Badge tone="accent">{formatCount(held)} held</Badge>}
        </div>
      )}
      {deadLetters > 0 && (
        <div {...apart(`${styles.tags} ${styles.late}`)}>
          {canEdit ? <a href={viewHref("dead-letters", { processor })}>{dead}</a> : dead}
        </div>
      )}
    </>
  );
}
