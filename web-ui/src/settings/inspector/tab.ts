import { create } from "zustand";

export type Tab = "settings" | "routes" | "help" | "activity";

/** The inspector's tab, which the dock turns to the form when it writes there. */
export const useTab = create<Tab>(() => "settings");

export const showTab = (tab: Tab) => useTab.setState(tab, true);
