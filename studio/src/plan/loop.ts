/** What a plan says of its plant, devices and scenarios. */

import type { Catalog, Traits } from "../api/types";
import { entries, getIn, isMap, items, type Path, type Plan, text, type Value } from "./json";
import { numberOf } from "./numbers";

/** The type under which the catalog has the traits of every class. */
const ANY_CLASS = "module:Class";

/** What stands for the plant or the device of a plan that has none. */
export const NONE = "none";

export const isClass = (type: string) => type.includes(":");

export function typeOf(part: Value, fallback = ""): string {
  const type = text(getIn(part, ["type"])).trim() || fallback;
  return isClass(type) ? type : type.toLowerCase();
}

/** A type that the server does not know has none. */
const traitsOf = ({ traits }: Catalog, role: keyof Catalog["traits"], type: string): Traits | undefined =>
  traits[role][isClass(type) ? ANY_CLASS : type];

/** Whether a device of this type is another program or a board. */
export const isLink = (type: string, catalog: Catalog) => traitsOf(catalog, "devices", type)?.pace === "linked";

export const USUAL_WIRING = { reads: ["setpoint", "measurement"], writes: ["command"] };

export interface Device {
  at: Path;
  spec: Value;
  type: string;
  name: string;
  /** How its parameter paths begin. */
  prefix: string;
  reads: string[];
  writes: string[];
}

export function devicesOf(plan: Plan): Device[] {
  const specs: Value[] = Array.isArray(plan.device) ? plan.device : [plan.device];
  return specs.map((spec, place) => {
    const name = text(getIn(spec, ["name"]));
    const type = typeOf(spec, "pid");
    const signals = (key: "reads" | "writes") =>
      type === NONE ? [] : items(getIn(spec, [key]) ?? USUAL_WIRING[key]).map(text);
    return {
      at: Array.isArray(plan.device) ? ["device", place] : ["device"],
      spec,
      type,
      name,
      prefix: specs.length > 1 ? `device.${name}` : "device",
      reads: signals("reads"),
      writes: signals("writes"),
    };
  });
}

export type Plant = Omit<Device, "reads" | "writes">;

export function plantsOf(plan: Plan): Plant[] {
  const specs: Value[] = Array.isArray(plan.plant) ? plan.plant : [plan.plant];
  return specs.map((spec, place) => {
    const name = text(getIn(spec, ["name"]));
    const at = Array.isArray(plan.plant) ? ["plant", place] : ["plant"];
    return { at, spec, type: typeOf(spec), name, prefix: specs.length > 1 ? `plant.${name}` : "plant" };
  });
}

/** The outputs of the plan's plants. One that lists none has `measurement`. */
export const outputsOf = (plan: Plan) =>
  plantsOf(plan)
    .filter(({ type }) => type !== NONE)
    .flatMap(({ spec }) => items(getIn(spec, ["outputs"]) ?? "measurement"))
    .flatMap((item) => (isMap(item) ? Object.keys(item) : [text(item)]));

/** Every device that a run would reach, those of `matches` requirements too. */
function specsOf(plan: Plan): Value[] {
  const others = items(plan.requirements).flatMap((each) => items(getIn(each, ["matches", "device"])));
  return [...items(plan.device), ...others];
}

/** Where the plan's boards are; empty if it is all simulated. */
export function addressesOf(plan: Plan, catalog: Catalog): string {
  const links = specsOf(plan).filter((spec) => isLink(typeOf(spec), catalog));
  const address = (spec: Value) => ["type", "host", "port", "baud", "command"].map((key) => getIn(spec, [key]));
  return links.length ? JSON.stringify(links.map(address)) : "";
}

/** Whether it has a command line or compiler flags, which the server takes only from a file. */
export const needsDisk = (plan: Plan) =>
  specsOf(plan).some((spec) => ["command", "flags"].some((key) => items(getIn(spec, [key])).length));

/** Whether running it runs code that it names. */
export function holdsCode(plan: Plan, catalog: Catalog): boolean {
  const plants = plantsOf(plan).map(({ type }) => traitsOf(catalog, "plants", type));
  const devices = specsOf(plan).map((spec) => traitsOf(catalog, "devices", typeOf(spec)));
  return [...plants, ...devices].some((traits) => traits?.runs_code);
}

/** Whether its results can change while the plan does not. */
export function readsFiles(node: Value): boolean {
  if (Array.isArray(node)) return node.some(readsFiles);
  const isOutside = (key: string, value: Value) =>
    ["file", "sources", "evidence"].includes(key) ||
    (["type", "plant", "device"].includes(key) && isClass(text(value)));
  return entries(node).some(([key, value]) => isOutside(key, value) || readsFiles(value));
}

export const scenarioNames = (plan: Plan) => items(plan.scenarios).map((each) => text(getIn(each, ["name"])).trim());

/** The place of the scenario with this name, or else of the first. */
export const scenarioPlace = (plan: Plan, name: string) => Math.max(0, scenarioNames(plan).indexOf(name));

export const hasSequence = (scenario: Value) => getIn(scenario, ["sequence"]) !== undefined;

/** Whether a scenario has a `setpoint`, or lacks one that a device reads, as it does while its box is empty. */
export function takesSetpoint(plan: Plan, place: number): boolean {
  const has = (...keys: string[]) => getIn(plan, ["scenarios", place, ...keys]) !== undefined;
  const isIn = (key: "reads" | "writes") => devicesOf(plan).some((device) => device[key].includes("setpoint"));
  const hasNoStimulus = !has("inputs") && !has("sequence");
  return has("setpoint") || hasNoStimulus || (isIn("reads") && !isIn("writes") && !has("inputs", "setpoint"));
}

/** A sequence decides for itself how long it runs, so it has no duration here. */
export function timingOf(plan: Plan, place: number): { duration: number | undefined; dt: number } {
  const seconds = (key: string) => numberOf(getIn(plan, ["scenarios", place, key]) ?? plan[key]);
  const duration = hasSequence(getIn(plan, ["scenarios", place])) ? undefined : (seconds("duration") ?? 0);
  return { duration, dt: seconds("dt") ?? 0.001 };
}
