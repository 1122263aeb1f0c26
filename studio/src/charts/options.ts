/** A figure as uPlot wants it. */

import uPlot from "uplot";
import { figure as format, roundUp } from "../format";
import { extent, type Figure, type Range } from "./figure";
import { paintBehind, paintOver, readPalette } from "./paint";
import { thinPath } from "./path";

export interface Axis {
  /** The symbol and unit of x. */
  name: string;
  unit: string;
  log?: boolean;
  range: Range;
}

export interface Shown {
  figure: Figure;
  axis: Axis;
  /** Whether the axis of x has its numbers; of plots in a stack, only the last does. */
  ruled: boolean;
  onZoom: (range: Range | null) => void;
}

/** Moves in steps, so that the axis holds still while a slider moves the trace. */
function roomFor([low, high]: Range): Range {
  // A constant, such as an input that is held, gets a range with round labels.
  const span = Math.max(high - low, Math.abs(high) * (high > low ? 1e-6 : 0.5)) || 1;
  const step = roundUp(span / 20);
  const room = high > low ? span * 0.04 : span;
  return [Math.floor((low - room) / step) * step, Math.ceil((high + room) / step) * step];
}

/** Powers of ten, as many as there is room for; or within less than two decades, even steps. */
function logTicks(low: number, high: number, width: number): number[] {
  const steps = (step: number, from: number, to: number) =>
    Array.from(
      { length: Math.floor(to / step) - Math.ceil(from / step) + 1 },
      (_, i) => (Math.ceil(from / step) + i) * step,
    );
  if (high < 100 * low) return steps(roundUp((high - low) / 4), low, high);
  const [from, to] = [Math.log10(low), Math.log10(high)];
  return steps(Math.ceil(((to - from) * 56) / Math.max(width, 56)), from, to).map((power) => 10 ** power);
}

/** `now` gives what is shown at the time of drawing; the plot is built again only if its lines are others. */
export function options(now: () => Shown, group: string, onCursor: (index: number | null) => void): uPlot.Options {
  const palette = readPalette();
  const { figure, axis, ruled } = now();
  const common = {
    stroke: palette.muted,
    font: `11px ${palette.font}`,
    grid: { stroke: palette.grid, width: 1 },
    ticks: { show: false },
  };
  const tick = (value: number) => (ruled ? `${format(value, 7)} ${axis.unit}` : "");
  const zoomToSelection = (plot: uPlot) => {
    const { left, width } = plot.select;
    if (width > 4) now().onZoom([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  };
  return {
    width: 100,
    height: 100,
    padding: [7, 22, ruled ? 0 : 6, 0],
    legend: { show: false },
    cursor: { y: false, sync: { key: group }, drag: { setScale: false }, bind: { dblclick: () => null } },
    scales: {
      // eslint-disable-next-line @typescript-eslint/no-unsafe-enum-assignment -- uPlot's enum exists only as a type
      x: { time: false, distr: axis.log ? 3 : 1, range: () => now().axis.range },
      y: { range: () => roomFor(extent(now().figure, now().axis.range)) },
    },
    axes: [
      {
        ...common,
        size: ruled ? 26 : 0,
        space: 70,
        values: (_, ticks) => ticks.map(tick),
        filter: (_, ticks) => ticks,
        ...(axis.log && { splits: (plot, _, low, high) => logTicks(low, high, plot.bbox.width / uPlot.pxRatio) }),
      },
      {
        ...common,
        size: 54,
        space: (_plot, _axis, _low, _high, height) => Math.max(22, height / 10),
        values: (_, ticks) => ticks.map((value) => format(value, 7)),
      },
    ],
    series: [
      {},
      ...figure.lines.map((line) => ({
        stroke: palette[line.ink],
        width: line.ink === "trace" || line.ink === "command" ? 1.75 : 1.1,
        dash: line.dashed ? [6 * uPlot.pxRatio, 4 * uPlot.pxRatio] : undefined,
        points: { show: false },
        pxAlign: 0,
        paths: thinPath,
      })),
    ],
    hooks: {
      drawAxes: [(plot) => paintBehind(plot, now().figure, palette)],
      draw: [(plot) => paintOver(plot, now().figure, palette)],
      setCursor: [(plot) => onCursor(plot.cursor.idx ?? null)],
      setSelect: [zoomToSelection],
    },
  };
}
