/** Numbers as a plan writes them. */

import { items, type Value } from "./json";

const SECONDS: Record<string, number> = { ns: 1e-9, us: 1e-6, µs: 1e-6, ms: 1e-3, s: 1, min: 60, h: 3600 };

export function plainNumber(text: string): number | undefined {
  const number = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text.trim()) ? Number(text) : NaN;
  return Number.isFinite(number) ? number : undefined;
}

/** A number, a quoted number, or a time with its unit, in seconds. */
export function numberOf(value: Value): number | undefined {
  if (typeof value !== "string") return typeof value === "number" ? value : undefined;
  const [, digits = value, unit = "s"] = /^(.*?)\s*(ns|us|µs|ms|s|min|h)$/.exec(value.trim()) ?? [];
  const number = plainNumber(digits);
  return number === undefined ? undefined : number * (SECONDS[unit] ?? 1);
}

export const allNumbers = (values: (number | undefined)[]) =>
  values.length && values.every((value) => value !== undefined) ? values : undefined;

/** A polynomial's coefficients: a list, a number, or text split at spaces or at commas. */
export function coefficientsOf(value: Value): number[] | undefined {
  if (typeof value !== "string") return allNumbers(items(value).map(numberOf));
  const list = value.trim().replace(/^\[|\]$/g, "");
  return allNumbers(list.split(list.includes(",") ? "," : /\s+/).map(plainNumber));
}
