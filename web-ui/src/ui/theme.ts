import { create } from "zustand";

export type Theme = "light" | "dark";
export type ThemeChoice = Theme | "system";

const STORAGE_KEY = "millrace.theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function read(): { choice: ThemeChoice; theme: Theme } {
  const stored = localStorage.getItem(STORAGE_KEY);
  if (stored === "light" || stored === "dark") return { choice: stored, theme: stored };
  return { choice: "system", theme: prefersDark.matches ? "dark" : "light" };
}

const useThemeStore = create(read);

function apply() {
  const state = read();
  document.documentElement.dataset.theme = state.theme;
  useThemeStore.setState(state);
}

prefersDark.addEventListener("change", apply);

export const useTheme = () => useThemeStore((state) => state.theme);
export const useThemeChoice = () => useThemeStore((state) => state.choice);

export function chooseTheme(choice: ThemeChoice) {
  if (choice === "system") localStorage.removeItem(STORAGE_KEY);
  else localStorage.setItem(STORAGE_KEY, choice);
  apply();
}

/** A token's present value, for drawing where CSS does not reach. Read it again when `useTheme` changes. */
export const readToken = (name: `--${string}`) => getComputedStyle(document.documentElement).getPropertyValue(name);
