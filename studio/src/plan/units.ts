/** The units of what the built-in models and metrics define, and those that a plan gives in `units`. */

import { getIn, text, type Value } from "./json";

const TIMES = { delay: "s", filter: "s", tracking: "s", lag: "s" };

const BY_TYPE: Record<string, Record<string, string>> = {
  actuator: { ...TIMES, J: "kg·m²", b: "N·m·s", measurement: "rad" },
  first_order: { ...TIMES, tau: "s" },
  dc_motor: {
    ...TIMES,
    R: "Ω",
    L: "H",
    Ke: "V·s",
    Kt: "N·m/A",
    J: "kg·m²",
    b: "N·m·s",
    V_max: "V",
    u_max: "V",
    measurement: "rad/s",
    command: "V",
  },
  transfer_function: TIMES,
  state_space: TIMES,
  pid: TIMES,
  channel: TIMES,
};

/** The unit of a parameter or a signal of a plant or device of this type. */
export const unitOf = (type: string, name: string): string =>
  Object.entries(BY_TYPE[type] ?? {}).find(([known]) => known === name)?.[1] ?? "";

export const signalUnit = (units: Value, plant: string, name: string) =>
  text(getIn(units, [name])) || unitOf(plant, name);

const SUFFIXES = { _s: "s", _pct: "%", _db: "dB", _deg: "°", _hz: "Hz" };

/** The unit of what a requirement measures; `when` measures a reaction time. */
export function metricUnit(metric: string): string {
  const name = metric === "when" ? "_s" : metric.toLowerCase();
  return Object.entries(SUFFIXES).find(([suffix]) => name.endsWith(suffix))?.[1] ?? "";
}

export interface Measure {
  metric: string;
  unit?: string | null;
}

export const measuredUnit = ({ metric, unit }: Measure) => metricUnit(metric) || (unit ?? "");

export const isCondition = (metric: string) => ["always", "never", "eventually"].includes(metric);
