import { useProcessorType } from "../api";
import { asText, processorNode, useFlow } from "../flow";
import { InputSide } from "./preview/InputSide";
import { OutputSide } from "./preview/OutputSide";
import styles from "./preview/preview.module.css";
import { RecentOutput } from "./preview/RecentOutput";
import { useSamples } from "./preview/usePreview";

function SideBySide({ name, takesInput }: { name: string; takesInput: boolean }) {
  const samples = useSamples(name);
  return (
    <>
      <InputSide name={name} samples={samples} />
      <OutputSide name={name} samples={samples} takesInput={takesInput} />
    </>
  );
}

export default function PreviewDock({ name }: { name: string }) {
  const type = useProcessorType(useFlow((flow) => asText(processorNode(flow.tree, name).type)));
  return (
    <div className={styles.dock}>
      {type?.input === "outside" ? (
        <RecentOutput name={name} />
      ) : (
        <SideBySide name={name} takesInput={type?.input !== "schedule"} />
      )}
    </div>
  );
}
