import { useMutation } from "@tanstack/react-query";
import type { Map } from "leaflet";
import { X } from "lucide-react";
import { Dialog as Radix } from "radix-ui";
import { useEffect, useMemo, useState, type KeyboardEvent } from "react";
import { useStore } from "zustand";

import { isApiError, type Schema } from "../api";
import { Button, Callout, confirm, fileName, isInField, Message, messageOf, plural } from "../ui";
import { matchesKeys } from "../ui/keys";
import { FenceDetails } from "./FenceDetails";
import { FenceList } from "./FenceList";
import { FenceMap } from "./FenceMap";
import { blamedBy, changesBetween, fencesOf, rebased, type Fence } from "./fences";
import styles from "./fences.module.css";
import { readFences, type Subject } from "./queries";
import { save, type Home } from "./saving";
import { chosenIn, createDrawing } from "./store";
import { bringIntoView, show } from "./view";

interface FencesDialogProps {
  subject: Subject;
  read: Schema["FenceMap"];
  onClose: (saved?: Schema["SavedFences"]) => void;
}

function begin(read: Schema["FenceMap"], change = (fences: Fence[]) => fences) {
  const original = fencesOf(read.features);
  return { read, original, drawing: createDrawing(change(original)) };
}

/** The ways to save, with the main one last. */
function homesOf({ file, read_only }: Schema["FenceMap"]): [Home, string][] {
  const newFile: [Home, string] = ["new_file", "Save as a new file…"];
  if (!file) return [newFile, ["inline", "Use these fences"]];
  const homes: [Home, string][] = [["inline", "Keep in the flow…"], newFile];
  return read_only ? homes : [...homes, ["file", "Save to the file…"]];
}

export default function FencesDialog({ subject, onClose, ...given }: FencesDialogProps) {
  const [{ read, original, drawing }, setSession] = useState(() => begin(given.read));
  const [opener] = useState(document.activeElement);
  const [map, setMap] = useState<Map>();
  const fences = useStore(drawing, (state) => state.fences);
  const fence = useStore(drawing, chosenIn);
  const changes = useMemo(() => changesBetween(original, fences), [original, fences]);
  const changed = changes.changes.length + changes.deleted.length;

  function point(at: Fence) {
    if (at.key === drawing.getState().chosen) return;
    drawing.choose(at.key);
    bringIntoView(map, at.bounds);
  }
  const saving = useMutation({
    async mutationFn({ home }: { home: Home; fences: Fence[] }) {
      const nameless = fences.find(({ name }) => name === "");
      const saved = nameless ? point(nameless) : await save(subject, read, changes, home);
      if (saved) onClose(saved);
    },
    onError({ message }) {
      const blamed = blamedBy(message, fences);
      if (blamed) point(blamed);
    },
  });
  const reloading = useMutation({
    mutationFn: () => readFences(subject, false),
    onSuccess: (fresh) => setSession(begin(fresh, (theirs) => rebased(original, fences, theirs))),
  });
  // A refusal is of the fences as they were then.
  const error = reloading.error ?? (saving.variables?.fences === fences ? saving.error : null);
  const isBlamed = error !== null && fence !== undefined && blamedBy(error.message, fences) === fence;

  useEffect(() => {
    const hold = (event: Event) => changed > 0 && event.preventDefault();
    window.addEventListener("beforeunload", hold);
    return () => window.removeEventListener("beforeunload", hold);
  }, [changed]);

  async function leave() {
    const question = { title: "Discard what you drew?", action: "Discard", cancel: "Keep drawing", danger: true };
    if (changed === 0 || (await confirm(question))) onClose();
  }
  function onEscape(event: Event) {
    const { tool, chosen } = drawing.getState();
    if (tool === "select" && chosen === undefined) return;
    event.preventDefault();
    if (tool === "select") drawing.choose(undefined);
    else drawing.take("select");
  }
  function onKeyDown({ nativeEvent: event }: KeyboardEvent) {
    const actions = { "mod+z": drawing.undo, "mod+shift+z": drawing.redo, delete: drawing.remove };
    const action = Object.entries(actions).find(([keys]) => matchesKeys(event, keys))?.[1];
    if (!action || isInField(event)) return;
    event.preventDefault();
    action();
  }

  const homes = homesOf(read);
  const file = read.file && fileName(read.file);
  return (
    <Radix.Root open onOpenChange={leave}>
      <Radix.Portal>
        <Radix.Overlay className={styles.scrim}>
          <Radix.Content
            className={styles.dialog}
            onInteractOutside={(event) => event.preventDefault()}
            onEscapeKeyDown={onEscape}
            onKeyDown={onKeyDown}
            onCloseAutoFocus={() => opener instanceof HTMLElement && opener.focus()}
          >
            <div className={styles.header}>
              <Radix.Title className="truncate">Fences of {subject.drafted.processor}</Radix.Title>
              <Radix.Description className="muted truncate">{read.file ?? "Kept in the flow"}</Radix.Description>
              <Button variant="ghost" icon={X} aria-label="Close" onClick={leave} />
            </div>
            {read.problem && (
              <Callout banner tone="warning" title="The present fences cannot be shown.">
                <Message text={messageOf(read.problem)} />
              </Callout>
            )}
            <div className={styles.body} inert={saving.isPending}>
              <div className={styles.side}>
                <FenceList
                  drawing={drawing}
                  onShow={({ bounds }, closely) => (closely ? show : bringIntoView)(map, bounds)}
                />
                {fence && (
                  <FenceDetails
                    key={fence.key}
                    drawing={drawing}
                    fence={fence}
                    error={isBlamed ? error.message : undefined}
                    onShow={() => show(map, fence.bounds)}
                  />
                )}
              </div>
              <FenceMap subject={subject} drawing={drawing} map={map} onMap={setMap} />
            </div>
            {error && !isBlamed && (
              <Callout
                banner
                tone="danger"
                action={
                  isApiError(error, "conflict") && (
                    <Button size="sm" busy={reloading.isPending} onClick={() => reloading.mutate()}>
                      Read them again, keeping my changes
                    </Button>
                  )
                }
              >
                <Message text={messageOf(error)} />
              </Callout>
            )}
            <div className={styles.footer}>
              <span className="muted">
                {changed > 0 && `${plural(changed, "shape")} changed. `}
                {read.read_only && `${file} is never written over, as ${read.read_only}.`}
              </span>
              <Button variant="ghost" onClick={leave}>
                Cancel
              </Button>
              {homes.map(([home, label], index) => (
                <Button
                  key={home}
                  variant={index === homes.length - 1 ? "primary" : "default"}
                  disabled={fences.length === 0 || (changed === 0 && home === (file ? "file" : "inline"))}
                  busy={saving.isPending && saving.variables.home === home}
                  onClick={() => saving.isPending || saving.mutate({ home, fences })}
                >
                  {label}
                </Button>
              ))}
            </div>
          </Radix.Content>
        </Radix.Overlay>
      </Radix.Portal>
    </Radix.Root>
  );
}
