import { create } from "zustand";

const STORAGE_KEY = "millrace.token";

export const useToken = create<string | null>(() => localStorage.getItem(STORAGE_KEY));

export function setToken(token: string | null) {
  if (token) localStorage.setItem(STORAGE_KEY, token);
  else localStorage.removeItem(STORAGE_KEY);
  useToken.setState(token, true);
}

// Signing in or out in one tab does so in all.
window.addEventListener("storage", () => useToken.setState(localStorage.getItem(STORAGE_KEY), true));
