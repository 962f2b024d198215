const isApple = /Mac|iPhone|iPad/.test(globalThis.navigator?.userAgent);

const KEY_NAMES: Record<string, string> = {
  mod: isApple ? "⌘" : "Ctrl",
  alt: isApple ? "⌥" : "Alt",
  escape: "Esc",
  arrowup: "↑",
  arrowdown: "↓",
  arrowleft: "←",
  arrowright: "→",
};

/** Keys are written as `mod+shift+z`, where `mod` is Ctrl, or ⌘ on a Mac. The last part is a `KeyboardEvent.key`. */
const partsOf = (keys: string) => keys.toLowerCase().split(/\+(?!$)/);

export const keyNames = (keys: string) =>
  partsOf(keys).map((part) => KEY_NAMES[part] ?? part.replace(/\b[a-z]/g, (first) => first.toUpperCase()));

export function matchesKeys(event: KeyboardEvent, keys: string) {
  const parts = partsOf(keys);
  const key = parts.at(-1) ?? "";
  // Whether `?` or `/` takes Shift depends on the keyboard.
  const isSymbol = /^[^a-z]$/.test(key);
  return (
    event.key?.toLowerCase() === (key === "space" ? " " : key) &&
    (event.ctrlKey || event.metaKey) === parts.includes("mod") &&
    event.altKey === parts.includes("alt") &&
    (isSymbol || event.shiftKey === parts.includes("shift"))
  );
}
