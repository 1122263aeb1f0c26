/** Where a slider's positions lie among a parameter's values. */

import { roundUp } from "../format";

export const POSITIONS = 200;

export interface Scale {
  low: number;
  high: number;
  log: boolean;
}

/** A gain's scale reaches zero. A physical value's spans a decade each way, and so cannot. */
export function scaleAround(value: number, isGain: boolean, unit: string): Scale {
  if (value === 0) return { low: 0, high: unit === "s" || unit === "H" ? 0.1 : 1, log: false };
  if (!isGain && unit !== "s" && value > 0) return { low: value / 10, high: value * 10, log: true };
  const end = roundUp(Math.abs(value) * 4);
  return value > 0 ? { low: 0, high: end, log: false } : { low: -end, high: 0, log: false };
}

export const positionOf = ({ low, high, log }: Scale, value: number) =>
  POSITIONS * (log ? Math.log(value / low) / Math.log(high / low) : (value - low) / (high - low));

export function valueAt({ low, high, log }: Scale, position: number): number {
  const share = position / POSITIONS;
  return log
    ? Number((low * (high / low) ** share).toPrecision(3))
    : Number((low + (high - low) * share).toPrecision(6));
}
