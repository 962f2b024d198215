const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const day = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric" });
const clock = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

/** `1,234,567` */
export const formatNumber = (count: number) => whole.format(count);

/** `9,999`, then `12.3K` and `1.23M` */
export const formatCount = (count: number) =>
  count < 10_000 ? whole.format(Math.round(count)) : compact.format(count);

/** `0.25/s`, `140/s`, `12.3K/s` */
export function formatRate(perSecond: number) {
  if (perSecond > 0 && perSecond < 0.01) return "<0.01/s";
  return `${perSecond < 10 ? rough.format(perSecond) : formatCount(perSecond)}/s`;
}

/** `512 B`, `1.5 kB`, `1 GB` */
export function formatBytes(bytes: number) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const rounded = Number(bytes.toPrecision(3));
  const power = Math.min(Math.floor(Math.log10(Math.max(rounded, 1)) / 3), units.length - 1);
  return `${whole.format(rounded / 1000 ** power)} ${units[power]}`;
}

/** `1 flow`, `2 flows` */
export const plural = (count: number, one: string, many = `${one}s`) =>
  `${formatNumber(count)} ${count === 1 ? one : many}`;

/** `14:05:09`, in the browser's zone */
export const formatTime = (at: number) => clock.format(at);

/** `2 Jan 2027` */
export const formatDate = (at: number) => day.format(at);

/** `2 Jan 2027, 14:05:09` */
export const formatDateTime = (at: number) => `${day.format(at)}, ${clock.format(at)}`;

/** `250 ms`, `12 s`, `5 min`, `3 h`, `2 d` */
export function formatDuration(milliseconds: number) {
  const units = [
    ["d", 86_400_000],
    ["h", 3_600_000],
    ["min", 60_000],
    ["s", 1000],
  ] as const;
  const [unit, size] = units.find(([, size]) => milliseconds >= size) ?? ["ms", 1];
  return `${Math.floor(milliseconds / size)} ${unit}`;
}

/** `just now`, `5 min ago`, and after a week the date */
export function formatAgo(at: number, now = Date.now()) {
  const age = now - at;
  if (age < 10_000) return "just now";
  return age < 7 * 86_400_000 ? `${formatDuration(age)} ago` : day.format(at);
}

/** The last part of a path on the server. */
export const fileName = (path: string) => path.replace(/^.*[/\\]/, "");
