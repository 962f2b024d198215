import { PanelBottomClose, X } from "lucide-react";
import { create } from "zustand";

import { select } from "../flow";
import { IconButton, PanelHeader, type PanelHeaderProps } from "../ui";

/** Until the user resizes it. */
export const INSPECTOR_WIDTH = 400;

export const useDockOpen = create(() => true);
export const setDockOpen = (isOpen: boolean) => useDockOpen.setState(isOpen, true);

const CloseInspector = () => <IconButton icon={X} label="Close the inspector" onClick={() => select(null)} />;

export const CollapseDock = () => (
  <IconButton icon={PanelBottomClose} label="Hide the dock" shortcut="mod+j" onClick={() => setDockOpen(false)} />
);

/** The top of an inspector, with the button that closes it. */
export function InspectorHeader({ actions, ...rest }: PanelHeaderProps) {
  return (
    <PanelHeader
      {...rest}
      actions={
        <>
          {actions}
          <CloseInspector />
        </>
      }
    />
  );
}
