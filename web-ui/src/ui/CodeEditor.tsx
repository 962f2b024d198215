import type { Extension } from "@codemirror/state";
import type { EditorView } from "@codemirror/view";
import clsx from "clsx";
import { Suspense } from "react";

import styles from "./CodeEditor.module.css";
import inputs from "./inputs.module.css";
import { lazyPart } from "./lazyPart";

export interface CodeEditorProps {
  value: string;
  /** Called for typing, and not when `value` changes. */
  onChange?: (value: string) => void;
  /** Its accessible name. In a `Field`, that gives it. */
  label?: string;
  language?: "yaml" | "json" | "xml";
  readOnly?: boolean;
  /** Takes no line breaks. Enter calls `onEnter`. */
  singleLine?: boolean;
  onEnter?: () => void;
  onFocus?: () => void;
  onBlur?: () => void;
  /** Fills its parent, with line numbers, folding and search. Otherwise it looks like an input, and grows. */
  fill?: boolean;
  /** Whether long lines wrap. By default they do, unless it has `fill`. */
  wrap?: boolean;
  placeholder?: string;
  autoFocus?: boolean;
  /** Keep its identity between renders, or the editor is reconfigured each time. */
  extensions?: Extension;
  onReady?: (view: EditorView) => void;
  className?: string;
}

const CodeMirror = lazyPart(() => import("./code/CodeMirror"));

export const preloadCodeEditor = CodeMirror.preload;

export function CodeEditor({ className, ...props }: CodeEditorProps) {
  return (
    <div className={clsx(props.fill ? styles.fill : [inputs.control, styles.field], className)}>
      <Suspense fallback={!props.fill && <pre className={styles.waiting}>{props.value}</pre>}>
        <CodeMirror {...props} />
      </Suspense>
    </div>
  );
}
