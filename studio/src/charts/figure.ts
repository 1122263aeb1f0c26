/** What a plot shows, apart from how it is drawn. */

export type Values = (number | null)[];
export type Range = [number, number];
/** The name of one of the theme's colours. */
export type Ink = "trace" | "command" | "other" | "reference" | "pinned" | "fail";

export interface Line {
  label: string;
  values: Values;
  ink: Ink;
  dashed?: boolean;
  /** Its envelope. */
  low?: Values | null;
  high?: Values | null;
}

/** A line right across the plot, at a value of y or of x. */
export interface Rule {
  at: number;
  label: string;
  ink: Ink;
}

export interface Figure {
  x: number[];
  lines: Line[];
  unit: string;
  levels: Rule[];
  moments: Rule[];
  /** A range of y to shade. */
  band?: Range;
}

/** Plots cannot rule an axis for the values that a diverging run reaches. */
const LARGEST = 1e15;

export const drawable = (values: Values): Values =>
  values.some((value) => value !== null && Math.abs(value) > LARGEST)
    ? values.map((value) => (value !== null && Math.abs(value) > LARGEST ? null : value))
    : values;

/** The least and greatest of what the figure shows within a range of x. */
export function extent({ x, lines, levels, band }: Figure, [from, to]: Range): Range {
  let [low, high] = [Infinity, -Infinity];
  const include = (value: number | null | undefined) => {
    if (value == null || Math.abs(value) > LARGEST) return;
    low = Math.min(low, value);
    high = Math.max(high, value);
  };
  for (const values of lines.flatMap((line) => [line.values, line.low ?? [], line.high ?? []])) {
    values.forEach((value, i) => {
      if ((x[i + 1] ?? Infinity) >= from && (x[i - 1] ?? -Infinity) <= to) include(value);
    });
  }
  [...levels.map((level) => level.at), ...(band ?? [])].forEach(include);
  return low <= high ? [low, high] : [0, 1];
}

/** A signal at other times, by straight lines, and null beyond its ends. */
export function resample(times: number[], values: Values, wanted: number[]): Values {
  let i = 0;
  return wanted.map((t) => {
    while ((times[i + 1] ?? Infinity) <= t) i += 1;
    const [t0, t1, y0, y1] = [times[i], times[i + 1], values[i], values[i + 1]];
    if (t === t0) return y0 ?? null;
    if (t0 === undefined || t1 === undefined || y0 == null || y1 == null || t < t0) return null;
    return y0 + ((y1 - y0) * (t - t0)) / (t1 - t0);
  });
}
