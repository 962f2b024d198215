import { Popover } from "../../ui";
import { focusCanvas } from "../state/camera";
import { closePicker, useInteraction, type Picker } from "../state/interaction";
import { FlowSearch, TargetSearch } from "./Finder";
import { Palette } from "./Palette";
import styles from "./pickers.module.css";
import { RelationshipPicker } from "./Relationships";

function contentOf(picker: Picker) {
  switch (picker.kind) {
    case "palette":
      return { label: "Add a processor", children: <Palette picker={picker} /> };
    case "search":
      return { label: "Search the flow", children: <FlowSearch /> };
    case "target":
      return { label: "Connect to", children: <TargetSearch from={picker.from} /> };
    case "relationships":
      return { label: "Choose relationships", children: <RelationshipPicker origin={picker.origin} to={picker.to} /> };
  }
}

/** Whichever picker is open. */
export function Pickers() {
  const picker = useInteraction((state) => state.picker);
  if (!picker) return null;
  return (
    <Popover
      key={picker.kind}
      open
      flush
      at={picker.anchor}
      align={"isBound" in picker && picker.isBound ? "center" : "start"}
      className={styles.popover}
      onOpenChange={closePicker}
      // Radix would select the field's text, and the letter that opened the palette would be typed over.
      onOpenAutoFocus={(event) => event.preventDefault()}
      onCloseAutoFocus={(event) => {
        event.preventDefault();
        if (document.activeElement === document.body) focusCanvas();
      }}
      {...contentOf(picker)}
    />
  );
}
