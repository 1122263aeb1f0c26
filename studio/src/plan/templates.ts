/** What a part of a plan starts as when its type is chosen: something that runs. */

import type { Catalog } from "../api/types";
import { entries, getIn, isMap, type Json, type JsonMap, omit, pick, type Plan, type Value } from "./json";
import { type Device, isClass, NONE, USUAL_WIRING } from "./loop";
import { defaultsOf } from "./parameters";

export const GAINS = ["kp", "ki", "kd"];
const FIRMWARE_PARAMS = [...GAINS, "out_max"];

const PLANTS: Record<string, JsonMap> = {
  transfer_function: { params: { num: [2], den: [0.5, 1] } },
  state_space: {
    params: {
      A: [
        [0, 1],
        [0, -10],
      ],
      B: [[0], [100]],
      C: [[1, 0]],
    },
  },
  equations: {
    params: { K: 2, tau: 0.5 },
    inputs: ["command"],
    states: { y: 0 },
    derivatives: { y: "(K * command - y) / tau" },
    outputs: { measurement: "y" },
  },
};

export const newPlant = (type: string): Json => (type === NONE ? NONE : { type, ...PLANTS[type] });

export const NEW_PLAN: Plan = {
  name: "New plan",
  plant: { type: "first_order" },
  device: { type: "pid", params: { kp: 1, ki: 3, kd: 0 } },
  scenarios: [{ name: "step", setpoint: 1, duration: 3 }],
  requirements: [{ id: "REQ-1", metric: "overshoot_pct", max: 10 }],
};

/** The device as another type, wired as before, with those of its parameters that the new type can take. */
export function retype(device: Device, type: string, catalog: Catalog): Json {
  if (type === NONE) return NONE;
  const base = { type, ...pick(device.spec, ["name", "reads", "writes", "period"]) };
  const given = getIn(device.spec, ["params"]);
  if (type === "pid" || isClass(type)) {
    return { ...base, params: pick(given, Object.keys(defaultsOf(catalog, "device", type))) };
  }
  if (type === "fmu") return base;
  if (type === "equations") {
    const { reads, writes } = device.type === NONE ? USUAL_WIRING : device;
    const [reference = "0", measured = "0"] = reads;
    const each_tick = Object.fromEntries(writes.map((name) => [name, `kp * (${reference} - ${measured})`]));
    return { ...base, params: { kp: getIn(given, ["kp"]) ?? 2 }, each_tick };
  }
  // Firmware keeps whatever it was last sent, so the gains that the PID took by default are spelt out.
  const params =
    device.type === "pid"
      ? {
          ...pick(defaultsOf(catalog, "device", "pid"), FIRMWARE_PARAMS),
          ...pick(given, [...FIRMWARE_PARAMS, "out_min"]),
        }
      : omit(given, []);
  return { ...base, ...(type === "socket" && { host: "127.0.0.1", port: 5555 }), params };
}

export const CONDITIONS = ["always", "never", "eventually"] as const;
export const FORMS = ["metric", ...CONDITIONS, "when", "matches"] as const;
export type Form = (typeof FORMS)[number];
const COMMON = ["id", "description", "scenarios", "during", "from", "to", "min_yield", "confidence"];

export const formOf = (requirement: Value): Form =>
  FORMS.find((form) => isMap(requirement) && form in requirement) ?? "metric";

/** The requirement in another form. A condition is carried over; anything else is left for the user to state. */
export function reform(requirement: Value, form: Form): JsonMap {
  const condition = entries(pick(requirement, CONDITIONS))[0]?.[1] ?? "";
  const rule: JsonMap =
    form === "when"
      ? { when: condition, then: "" }
      : form === "matches"
        ? { matches: { device: "pid" } }
        : { [form]: condition };
  return { ...pick(requirement, COMMON), ...rule };
}

export const isMargin = (metric: string) => /_margin_|^bandwidth_hz$/.test(metric);

export const isAtFrequency = (metric: string) => ["amplitude", "gain_db", "phase_deg", "thd_pct"].includes(metric);

const OF_ONE_SIGNAL = ["final", "min", "max", "mean", "rms", "ripple", "amplitude", "thd_pct"];

/** The requirement on another metric, with what that can take. Its bounds were in the old one's units, so they go. */
export function withMetric(requirement: Value, metric: string, catalog: Catalog): JsonMap {
  const keepsSignal = metric in catalog.metrics && !isMargin(metric) && !metric.endsWith("_command");
  return {
    ...pick(requirement, COMMON),
    metric,
    ...(keepsSignal && pick(requirement, OF_ONE_SIGNAL.includes(metric) ? ["signal"] : ["signal", "reference"])),
    ...(isAtFrequency(metric) && pick(requirement, ["hz"])),
  };
}
