import type { NodeProps } from "@xyflow/react";
import { ArrowDownFromLine, ArrowDownToLine } from "lucide-react";
import { memo } from "react";

import type { BoxNode } from "../elements";
import { isInput, type PortShape } from "../model/graph";
import styles from "./boxes.module.css";
import { Frame } from "./Frame";
import { Name } from "./Name";

export const PortIcon = ({ name }: { name: string }) => (isInput(name) ? <ArrowDownFromLine /> : <ArrowDownToLine />);

export const PortBox = memo(function PortBox({ data: { box } }: NodeProps<BoxNode<PortShape>>) {
  return (
    <Frame box={box} className={styles.port} color="var(--hue-slate)">
      <PortIcon name={box.name} />
      <Name name={box.name} />
      <span className={styles.quiet}>{isInput(box.name) ? "Input" : "Output"}</span>
    </Frame>
  );
});
