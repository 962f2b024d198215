import { useState } from "react";

import type { Schema } from "../api";
import { ask, confirm, Field, fileName, FormDialog, Input, Message, Stack } from "../ui";
import { saveFences, type Subject } from "./queries";

export type Home = Schema["FenceHome"]["kind"];
type Saved = Schema["SavedFences"];
type Changes = Pick<Schema["SaveFences"], "changes" | "deleted">;

const Paragraphs = ({ texts }: { texts: string[] }) => (
  <Stack gap={2}>
    {texts.map((text) => (
      <p key={text}>
        <Message text={text} />
      </p>
    ))}
  </Stack>
);

interface NewFileProps {
  suggestion: string;
  notes: string[];
  save: (name: string) => Promise<void>;
  onClose: () => void;
}

function NewFile({ suggestion, notes, save, onClose }: NewFileProps) {
  const [name, setName] = useState(suggestion);
  return (
    <FormDialog
      title="Save as a new file"
      description={<Paragraphs texts={notes} />}
      action="Save the file"
      submit={() => save(name.trim())}
      onClose={onClose}
    >
      <Field label="File name">
        <Input autoFocus required value={name} onChange={(event) => setName(event.target.value)} />
      </Field>
    </FormDialog>
  );
}

/** Has the server check the fences, asks what must be asked, and saves. Gives nothing if the user backs out. */
export async function save(subject: Subject, read: Schema["FenceMap"], changes: Changes, home: Home) {
  const send = (to: Schema["FenceHome"], rehearse: boolean) =>
    saveFences(subject, { ...changes, version: read.version, to, rehearse });
  const file = read.file && fileName(read.file);

  if (home === "inline") {
    const saved = await send({ kind: "inline" }, false);
    const notes = [
      ...(file ? [`The processor will stop using \`${file}\`, which stays as it is.`] : []),
      ...saved.losses,
    ];
    const question = { title: "Keep the fences in the flow?", action: "Keep in the flow" };
    return notes.length === 0 || (await confirm({ ...question, message: <Paragraphs texts={notes} /> }))
      ? saved
      : undefined;
  }
  if (home === "file") {
    const { losses } = await send({ kind: "file" }, true);
    const notes = [
      "This takes effect at once, for every processor that reads the file, and Undo does not take it back.",
    ];
    const message = <Paragraphs texts={[...notes, ...losses]} />;
    const agreed = await confirm({ title: `Write over ${file}?`, message, action: "Write the file" });
    return agreed ? send({ kind: "file" }, false) : undefined;
  }
  const { losses } = await send({ kind: "new_file", name: "fences.geojson" }, true);
  const stem = file?.replace(/\.[^.]*$/, "") || fileName(subject.drafted.processor);
  const place = file ? `It goes beside \`${file}\`, which stays as it is.` : "It goes in the flow's folder.";
  return ask<Saved>((answer) => (
    <NewFile
      suggestion={`${stem}${read.count > 0 && file?.endsWith(".geojson") ? "-edited" : ""}.geojson`}
      notes={[`${place} The processor uses it once you apply its settings.`, ...losses]}
      save={(name) => send({ kind: "new_file", name }, false).then(answer)}
      onClose={() => answer()}
    />
  ));
}
