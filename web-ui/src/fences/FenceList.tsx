import { useVirtualizer } from "@tanstack/react-virtual";
import { Pentagon } from "lucide-react";
import { useEffect, useId, useMemo, useRef, useState, type KeyboardEvent } from "react";
import { useStore } from "zustand";

import { Button, EmptyState, formatNumber, plural, SearchInput } from "../ui";
import type { Fence } from "./fences";
import styles from "./fences.module.css";
import { kindOf } from "./shapes";
import type { Drawing } from "./store";

const ROW_HEIGHT = 28;

interface FenceListProps {
  drawing: Drawing;
  /** Brings it into view, or with `closely` fills the view with it. */
  onShow: (fence: Fence, closely: boolean) => void;
}

export function FenceList({ drawing, onShow }: FenceListProps) {
  const fences = useStore(drawing, (state) => state.fences);
  const chosen = useStore(drawing, (state) => state.chosen);
  const [search, setSearch] = useState("");
  const found = useMemo(() => {
    const wanted = search.trim().toLowerCase();
    const has = (text: string) => text.toLowerCase().includes(wanted);
    return fences.filter((fence) => has(fence.name) || Object.values(fence.properties).some(has));
  }, [fences, search]);
  const position = found.findIndex(({ key }) => key === chosen);

  const [id, scroller] = [useId(), useRef<HTMLDivElement>(null)];
  const rows = useVirtualizer({
    count: found.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 8,
    useFlushSync: false,
  });
  useEffect(() => void (position >= 0 && rows.scrollToIndex(position)), [rows, position]);

  function pick(fence: Fence | undefined, closely = false) {
    if (!fence) return;
    if (fence.key !== chosen) drawing.choose(fence.key);
    onShow(fence, closely);
  }
  function onKeyDown(event: KeyboardEvent) {
    const steps = { ArrowDown: position + 1, ArrowUp: position - 1, Home: 0, End: found.length - 1, Enter: position };
    if (!Object.hasOwn(steps, event.key)) return;
    event.preventDefault();
    pick(found[Math.max(0, steps[event.key as keyof typeof steps])], event.key === "Enter");
  }

  if (fences.length === 0) {
    const draw = <Button onClick={() => drawing.take("polygon")}>Draw a polygon</Button>;
    return (
      <EmptyState icon={Pentagon} title="No fences yet" action={draw}>
        Choose a shape above the map, and click to draw it.
      </EmptyState>
    );
  }
  const shown = rows.getVirtualItems();
  return (
    <>
      <div className={styles.search}>
        <SearchInput
          aria-label="Search the fences"
          placeholder={`Search ${plural(fences.length, "shape")}`}
          value={search}
          onChange={(event) => setSearch(event.target.value)}
          onKeyDown={(event) => /^(Arrow(Up|Down)|Enter)$/.test(event.key) && onKeyDown(event)}
        />
        {found.length === 0 && <p className="muted">No name or property matches.</p>}
      </div>
      <div
        ref={scroller}
        role="listbox"
        aria-label="Fences"
        aria-activedescendant={shown.some(({ index }) => index === position) ? `${id}-${position}` : undefined}
        tabIndex={0}
        className={styles.list}
        onKeyDown={onKeyDown}
      >
        <div style={{ height: rows.getTotalSize() }}>
          {shown.map(({ index, start }) => {
            const fence = found[index];
            return (
              fence && (
                <div
                  key={fence.key}
                  id={`${id}-${index}`}
                  role="option"
                  aria-selected={index === position}
                  aria-posinset={index + 1}
                  aria-setsize={found.length}
                  style={{ top: start, height: ROW_HEIGHT }}
                  onClick={() => pick(fence)}
                  onDoubleClick={() => pick(fence, true)}
                >
                  <span className="truncate">{fence.name}</span>
                  <small>
                    {kindOf(fence)}
                    {fence.metres && `, ${formatNumber(fence.metres)} m`}
                  </small>
                </div>
              )
            );
          })}
        </div>
      </div>
    </>
  );
}
