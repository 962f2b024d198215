// Runs before the first paint, so that a dark page never starts white. src/ui/theme.ts takes over from here.
document.documentElement.dataset.theme =
  localStorage.getItem("millrace.theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
