import "uplot/dist/uPlot.min.css";

import { useEffect, useEffectEvent, useRef, useState } from "react";
import uPlot from "uplot";

import type { Schema } from "../api";
import { formatCount, formatRate, formatTime, readToken, useTheme } from "../ui";
import styles from "./HourChart.module.css";

type Chart = Schema["Chart"];

interface Series {
  key: Exclude<keyof Chart, "times">;
  label: string;
  color: `--${string}`;
}

const RATES: Series[] = [
  { key: "taken", label: "In", color: "--hue-blue" },
  { key: "sent", label: "Out", color: "--hue-teal" },
  { key: "failed", label: "Failed", color: "--state-invalid" },
];
const WIRE_RATES: Series[] = RATES.slice(0, 2);
const QUEUED: Series[] = [{ key: "queued", label: "Queued", color: "--hue-violet" }];

const MINUTE = 60_000;
const SHORTEST_SPAN = 5 * MINUTE;

function optionsFor(series: Series[], format: (value: number) => string): Omit<uPlot.Options, "width" | "height"> {
  const axis = {
    stroke: readToken("--text-faint"),
    font: `${readToken("--text-xs")} ${readToken("--font-sans")}`,
    ticks: { show: false },
    grid: { stroke: readToken("--border"), width: 1 },
  };
  return {
    ms: 1,
    legend: { show: false },
    padding: [8, 4, 0, 0],
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: {
      x: { range: (_, min, max) => [Math.min(min, max - SHORTEST_SPAN), max] },
      y: { range: (_, __, max) => [0, Math.max(max * 1.1, series === QUEUED ? 4 : 0.1)] },
    },
    axes: [
      {
        ...axis,
        size: 22,
        space: 60,
        grid: { show: false },
        incrs: [1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE),
        values: (_, times) => times.map((time) => formatTime(time).slice(0, 5)),
      },
      { ...axis, size: 52, space: 22, values: (_, values) => values.map(format) },
    ],
    series: [
      {},
      ...series.map(({ color }) => {
        const stroke = readToken(color);
        return { stroke, fill: `color-mix(in srgb, ${stroke} 8%, transparent)`, width: 1.5, points: { show: false } };
      }),
    ],
  };
}

function Plot({ chart, series, format }: { chart: Chart; series: Series[]; format: (value: number) => string }) {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [pointed, setPointed] = useState<number | null>();
  const theme = useTheme();
  // A red line along the axis would look like trouble where there is none.
  const valuesOf = ({ key }: Series) => (key === "failed" && !chart.failed.some(Boolean) ? [] : chart[key]);
  const data = useEffectEvent((): uPlot.AlignedData => [chart.times, ...series.map(valuesOf)]);

  useEffect(() => {
    const element = box.current;
    if (!element) return;
    const size = () => ({ width: element.clientWidth, height: element.clientHeight });
    const hooks = { setCursor: [({ cursor }: uPlot) => setPointed(cursor.idx)] };
    const made = (plot.current = new uPlot({ ...optionsFor(series, format), ...size(), hooks }, data(), element));
    const observer = new ResizeObserver(() => made.setSize(size()));
    observer.observe(element);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [series, format, theme]);

  useEffect(() => plot.current?.setData(data()), [chart]);

  const index = pointed ?? -1;
  const pointedTime = chart.times[index];
  return (
    <figure>
      <figcaption className={styles.legend}>
        {series.map(({ key, label, color }) => (
          <span key={key}>
            <i style={{ background: `var(${color})` }} />
            {label} <b>{format(chart[key].at(index) ?? 0)}</b>
          </span>
        ))}
        {pointedTime && <time>{formatTime(pointedTime)}</time>}
      </figcaption>
      <div ref={box} className={styles.plot} aria-hidden />
    </figure>
  );
}

export default function Plots({ chart, isWire }: { chart: Chart; isWire: boolean }) {
  if (chart.times.length < 2) return <p className={styles.early}>The chart starts within a minute.</p>;
  return (
    <>
      <Plot chart={chart} series={isWire ? WIRE_RATES : RATES} format={formatRate} />
      <Plot chart={chart} series={QUEUED} format={formatCount} />
    </>
  );
}
