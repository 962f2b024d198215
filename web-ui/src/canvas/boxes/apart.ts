import type { SyntheticEvent } from "react";

const stop = (event: SyntheticEvent) => event.stopPropagation();

/** For a control on a box: using it neither selects, opens nor drags the box. */
export const apart = (className?: string) => ({
  className: `nodrag nopan ${className ?? ""}`,
  onClick: stop,
  onDoubleClick: stop,
});
