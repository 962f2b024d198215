import type { Schema } from "../../api";
import { Message, messageOf } from "../../ui";
import styles from "./form.module.css";

export function Problems({ problems }: { problems: Schema["Problem"][] }) {
  return problems.map(({ severity, message }, index) => (
    <div key={index} className={severity === "error" ? styles.error : styles.warning}>
      <Message text={messageOf(message)} />
    </div>
  ));
}
