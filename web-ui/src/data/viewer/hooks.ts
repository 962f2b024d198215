import { useVirtualizer } from "@tanstack/react-virtual";
import { useLayoutEffect, useRef, useState, type RefObject } from "react";

/** As `.line` in viewer.module.css. */
const LINE_HEIGHT = 20;

/** Lines of one height, of which only those in sight are rendered. `padding` stands in for the rest. */
export function useLines(count: number) {
  const scroller = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count,
    getScrollElement: () => scroller.current,
    estimateSize: () => LINE_HEIGHT,
    overscan: 12,
    useFlushSync: false,
  });
  const items = virtualizer.getVirtualItems();
  return {
    scroller,
    indexes: items.map(({ index }) => index),
    padding: { height: virtualizer.getTotalSize(), paddingTop: items[0]?.start },
    scrollTo: (index: number) => virtualizer.scrollToIndex(index),
  };
}

export function useSize(element: RefObject<HTMLElement | null>) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const target = element.current;
    if (!target) return;
    const measure = () => setSize({ width: target.offsetWidth, height: target.offsetHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(target);
    measure();
    return () => observer.disconnect();
  }, [element]);
  return size;
}
