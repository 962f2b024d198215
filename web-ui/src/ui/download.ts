export function downloadUrl(url: string, filename = "") {
  Object.assign(document.createElement("a"), { href: url, download: filename }).click();
}

export function downloadText(text: string, filename: string) {
  const url = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  downloadUrl(url, filename);
  URL.revokeObjectURL(url);
}
