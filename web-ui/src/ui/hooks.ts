import { useEffect, useState } from "react";

/** `value`, once it has stayed the same for `delay` milliseconds. */
export function useDebounced<T>(value: T, delay: number): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), delay);
    return () => clearTimeout(timer);
  }, [value, delay]);
  return settled;
}

/** A number that this browser remembers, such as a panel's size. */
export function useRememberedNumber(name: string, initial: number) {
  const key = `millrace.${name}`;
  const [value, setValue] = useState(() => Number(localStorage.getItem(key)) || initial);
  const remember = (next: number) => {
    setValue(next);
    localStorage.setItem(key, String(next));
  };
  return [value, remember] as const;
}
