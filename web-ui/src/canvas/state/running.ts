import { Play, Square, StepForward } from "lucide-react";

import type { Schema } from "../../api";
import { control, getFlow, type Flow } from "../../flow";
import { applyDrafts } from "../../settings/draft/apply";
import { getDrafts } from "../../settings/draft/store";
import type { MenuAction } from "../../ui";

const membersOf = (flow: Flow, names: string[]) =>
  Object.entries(flow.processors).filter(([member]) =>
    names.some((it) => member === it || member.startsWith(`${it}/`)),
  );

/** What is started runs with the settings that its form shows. */
export async function run(action: Schema["Action"], names: string[]) {
  const members = membersOf(getFlow(), names).map(([name]) => name);
  if (action === "stop" || (await applyDrafts(members))) await control(action, names);
}

/** Start, stop and run once, as far as they would do anything for these processors and groups. */
export function runActions(flow: Flow, names: string[]): MenuAction[] {
  // What is invalid cannot run, unless what has been typed for it puts it right.
  const views = membersOf(flow, names).flatMap(([name, view]) =>
    view.state === "disabled" || (view.state === "invalid" && !getDrafts().has(name)) ? [] : view,
  );
  const isOneProcessor = names.length === 1 && Object.hasOwn(flow.processors, names[0]!);
  const canRunOnce = views.some((view) => view.is_source || (isOneProcessor && view.is_stopped));
  const actions = [
    views.some((view) => view.is_stopped) && { label: "Start", icon: Play, onSelect: () => run("start", names) },
    views.some(({ state }) => state === "running") && {
      label: "Stop",
      icon: Square,
      onSelect: () => run("stop", names),
    },
    canRunOnce && { label: "Run once", icon: StepForward, onSelect: () => run("once", names) },
  ];
  return actions.filter((action) => action !== false);
}
