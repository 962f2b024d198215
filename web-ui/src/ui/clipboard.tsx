import { Check, Copy } from "lucide-react";
import { useState } from "react";

import { IconButton, type IconButtonProps } from "./Button";
import { toastError } from "./toast";

export async function copyText(text: string) {
  if (window.isSecureContext) return navigator.clipboard.writeText(text);
  // A page on plain http has no `navigator.clipboard`.
  const supply = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  window.addEventListener("copy", supply, { capture: true });
  const copied = document.execCommand("copy");
  window.removeEventListener("copy", supply, { capture: true });
  if (!copied) throw new Error("The browser did not allow copying.");
}

export function CopyButton({ text, label = "Copy", ...rest }: Partial<IconButtonProps> & { text: string }) {
  const [isCopied, setCopied] = useState(false);
  async function copy() {
    await copyText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }
  return (
    <IconButton
      icon={isCopied ? Check : Copy}
      label={isCopied ? "Copied" : label}
      onClick={() => copy().catch(toastError)}
      {...rest}
    />
  );
}
