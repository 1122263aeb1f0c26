/** Numbers and times for people. */

import { isCondition, type Measure, measuredUnit, metricUnit } from "./plan/units";

export const NOTHING = "–";

export function figure(value: number | null | undefined, digits = 4): string {
  if (value == null || Number.isNaN(value)) return NOTHING;
  const size = Math.abs(value);
  const rounded = Number(value.toPrecision(size >= 10 ** digits && size < 1e6 ? 6 : digits));
  const plain = size === 0 || (size >= 1e-4 && size < 1e6);
  const text = plain ? String(size >= 10 ** digits ? Math.round(value) : rounded) : rounded.toExponential();
  return text.replace("e+", "e").replaceAll("-", "−");
}

export const withUnit = (value: number | null | undefined, unit: string) =>
  value == null || !unit ? figure(value) : `${figure(value)}${unit === "°" ? "" : "\u00a0"}${unit}`;

/** What a check measured. Digits are added until it no longer reads as a bound that it is not. */
export function measured(
  check: { measured?: number | null; never: boolean; margin?: number | null },
  rule: Measure = { metric: "" },
) {
  const unit = measuredUnit(rule);
  if (check.never) return metricUnit(rule.metric) === "s" ? "never" : "∞";
  if (check.measured == null) return NOTHING;
  const closeness = check.margin ? Math.ceil(Math.log10(Math.abs(check.measured / check.margin))) + 1 : 0;
  // What a condition measures is its distance from being broken.
  const kind = isCondition(rule.metric) ? "margin " : "";
  return `${kind}${figure(check.measured, Math.min(12, Math.max(4, closeness)))}${unit && `\u00a0${unit}`}`;
}

export const count = (value: number) => value.toLocaleString("en-US");

export const counted = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** Rounded down, so that a share short of the whole never reads 100 %. */
export const percent = (share: number) => `${Math.floor(share * 1e4 + 1e-9) / 100}\u00a0%`;

export const moment = (time: string) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const bound = (words: string) => words.replaceAll("<=", "≤").replaceAll(">=", "≥");

export const fileName = (name: string) => name.replace(/[^\p{L}\p{N}_-]+/gu, "_").replace(/^_|_$/g, "") || "plan";

/** The first of 1, 2, 5, 10, 20.. (and of their tenths) that is not below a positive number. */
export function roundUp(value: number): number {
  const decade = 10 ** Math.floor(Math.log10(value));
  return Number((([1, 2, 5].find((step) => step * decade >= value * (1 - 1e-12)) ?? 10) * decade).toPrecision(1));
}
