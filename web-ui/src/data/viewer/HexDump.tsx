import clsx from "clsx";

import { hexOf } from "../content/detect";
import { useLines } from "./hooks";
import styles from "./viewer.module.css";

const letterOf = (byte: number) => (byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : "·");

export function HexDump({ bytes, isWide }: { bytes: Uint8Array; isWide: boolean }) {
  const perLine = isWide ? 16 : 8;
  const { scroller, indexes, padding } = useLines(Math.ceil(bytes.length / perLine));
  return (
    <div ref={scroller} role="group" aria-label="Content in hex" tabIndex={0} className={styles.lines}>
      <div style={padding}>
        {indexes.map((index) => {
          const line = bytes.subarray(index * perLine, (index + 1) * perLine);
          return (
            <div key={index} className={clsx(styles.line, styles.hex)}>
              <span className={styles.faint}>{(index * perLine).toString(16).padStart(6, "0")}</span>
              <span>
                {hexOf(line)
                  .join(" ")
                  .padEnd(perLine * 3 - 1)}
              </span>
              <span className="muted">{Array.from(line, letterOf).join("")}</span>
            </div>
          );
        })}
      </div>
    </div>
  );
}
