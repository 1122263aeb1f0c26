/** What a chart needs to know of a plan. It stays the same while parameters change. */

import { entries, getIn, isMap, items, type Plan, text } from "./json";
import { devicesOf, typeOf } from "./loop";

export interface Wiring {
  plant: string;
  /** The plant's own names for `measurement` and `command`, where it has one output or one driven input. */
  aliases: [alias: string, own: string][];
  /** The reference and the measured signal of each PID. */
  loops: string[][];
  /** What the devices write. */
  written: string[];
}

export const plantSignals = (plan: Plan, key: "inputs" | "outputs") =>
  items(getIn(plan, ["plant", key])).flatMap((item) => (isMap(item) ? Object.keys(item) : [text(item)]));

export function wiringOf(plan: Plan): Wiring {
  const devices = devicesOf(plan);
  const given = items(plan.scenarios).flatMap((each) => entries(getIn(each, ["inputs"])).map(([name]) => name));
  const [inputs, written] = [plantSignals(plan, "inputs"), devices.flatMap(({ writes }) => writes)];
  // The plan does not list the inputs of an FMU or a class.
  const driven = inputs.length ? inputs.filter((name) => !given.includes(name)) : written;
  const only = (alias: string, [own, other]: string[]): Wiring["aliases"] => (own && !other ? [[alias, own]] : []);
  return {
    plant: typeOf(plan.plant),
    aliases: [...only("measurement", plantSignals(plan, "outputs")), ...only("command", driven)],
    loops: devices.filter(({ type }) => type === "pid").map(({ reads }) => reads),
    written,
  };
}
