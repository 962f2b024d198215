import { useProcessorType } from "../api";
import { asText, processorNode, useFlow } from "../flow";
import { CategoryIcon } from "../ui";

/** For a row that sets its children side by side. */
export function ProcessorName({ name }: { name: string }) {
  const type = useProcessorType(useFlow(({ tree }) => asText(processorNode(tree, name).type)));
  return (
    <>
      <CategoryIcon category={type?.category} size={20} />
      <strong className="truncate" title={name}>
        {name}
      </strong>
    </>
  );
}
