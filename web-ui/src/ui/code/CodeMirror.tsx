import { Annotation, Compartment, EditorState, Transaction } from "@codemirror/state";
import { EditorView, keymap, placeholder as showPlaceholder } from "@codemirror/view";
import { useEffectEvent, useLayoutEffect, useRef } from "react";

import type { CodeEditorProps } from "../CodeEditor";
import { useFieldProps } from "../inputs";
import { smallestChange } from "./change";
import { basics, documentTools, LANGUAGES, oneLine } from "./setup";

const options = new Compartment();
const fromProps = Annotation.define<true>();

export default function CodeMirror(props: CodeEditorProps) {
  const { value, label, language, readOnly = false, singleLine, fill, wrap = !fill, placeholder, extensions } = props;
  const {
    id,
    "aria-labelledby": labelledBy,
    "aria-describedby": describedBy,
    "aria-invalid": invalid,
  } = useFieldProps();
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);

  const latest = useEffectEvent(() => props);

  useLayoutEffect(() => {
    const editor = new EditorView({
      parent: parent.current ?? undefined,
      doc: latest().value,
      extensions: [
        options.of([]),
        basics,
        EditorView.updateListener.of(({ docChanged, transactions, state }) => {
          if (docChanged && !transactions.some((each) => each.annotation(fromProps)))
            latest().onChange?.(state.sliceDoc());
        }),
        EditorView.domEventObservers({ focus: () => latest().onFocus?.(), blur: () => latest().onBlur?.() }),
      ],
    });
    view.current = editor;
    if (latest().autoFocus) editor.focus();
    return () => editor.destroy();
  }, []);

  useLayoutEffect(() => {
    const attributes = {
      ...(label ? { "aria-label": label } : { id, "aria-labelledby": labelledBy }),
      "aria-describedby": describedBy,
      "aria-invalid": invalid && "true",
      "aria-multiline": String(!singleLine),
      tabindex: "0",
    };
    const given = Object.entries(attributes).filter((entry): entry is [string, string] => Boolean(entry[1]));
    const enter = () => (latest().onEnter?.(), true);
    view.current?.dispatch({
      effects: options.reconfigure([
        extensions ?? [],
        language ? LANGUAGES[language]() : [],
        singleLine ? [oneLine, keymap.of([{ key: "Enter", run: enter }])] : [],
        fill ? documentTools(readOnly) : [],
        wrap ? EditorView.lineWrapping : [],
        placeholder ? showPlaceholder(placeholder) : [],
        EditorState.readOnly.of(readOnly),
        EditorView.contentAttributes.of(Object.fromEntries(given)),
      ]),
    });
  }, [
    extensions,
    language,
    singleLine,
    fill,
    wrap,
    placeholder,
    readOnly,
    label,
    id,
    labelledBy,
    describedBy,
    invalid,
  ]);

  useLayoutEffect(() => {
    const editor = view.current;
    const changes = editor && smallestChange(editor.state.sliceDoc(), editor.state.toText(value).toString());
    if (changes)
      editor.dispatch({
        changes,
        annotations: [fromProps.of(true), Transaction.addToHistory.of(false)],
        filter: false,
      });
  }, [value]);

  useLayoutEffect(() => {
    if (view.current) latest().onReady?.(view.current);
  }, []);

  return <div ref={parent} style={{ display: "contents" }} />;
}
