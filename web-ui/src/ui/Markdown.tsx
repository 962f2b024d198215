import clsx from "clsx";

import styles from "./Markdown.module.css";

/** One line from the server, such as an error. Only `code` is picked out, since the rest may quote users' text. */
export function Message({ text }: { text: string }) {
  return text.split(/`([^`]+)`/).map((part, index) =>
    index % 2 ? (
      <code key={index} className={styles.code}>
        {part}
      </code>
    ) : (
      part
    ),
  );
}

/** Code and emphasis, with no paragraph around them. */
export function InlineMarkdown({ text }: { text: string }) {
  return text.split(/(`[^`]+`|\*\*[^*`]+\*\*|\B\*[^*`\s][^*`]*\*\B)/).map((part, index) => {
    if (index % 2 === 0) return part;
    if (part.startsWith("`")) return <Message key={index} text={part} />;
    if (part.startsWith("**")) return <strong key={index}>{part.slice(2, -2)}</strong>;
    return <em key={index}>{part.slice(1, -1)}</em>;
  });
}

/** Paragraphs, fenced and inline code, and emphasis. Anything else, HTML included, stays text. */
export function Markdown({ text, className }: { text: string; className?: string }) {
  const blocks = text.split(/^```.*\n([^]*?)^```$/m).flatMap((part, index) => {
    if (index % 2) return <pre key={index}>{part}</pre>;
    const paragraphs = part.split(/\n\s*\n/).filter((paragraph) => paragraph.trim());
    return paragraphs.map((paragraph, nth) => (
      <p key={`${index}.${nth}`}>
        <InlineMarkdown text={paragraph} />
      </p>
    ));
  });
  return <div className={clsx(styles.markdown, className)}>{blocks}</div>;
}
