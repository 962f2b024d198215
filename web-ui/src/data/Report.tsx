import styles from "./Report.module.css";

/** Why a test failed. */
export function Report({ text }: { text: string }) {
  return (
    <pre role="group" aria-label="Report" tabIndex={0} className={styles.report}>
      {text}
    </pre>
  );
}
