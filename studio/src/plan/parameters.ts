/** The numbers of a plan that a slider, a sweep or the tuner can change, by their parameter paths. */

import type { Catalog } from "../api/types";
import { entries, getIn, type Json, type JsonMap, type Path, type Plan, setIn, text, type Value } from "./json";
import { devicesOf, isClass, plantsOf, typeOf } from "./loop";
import { coefficientsOf, numberOf } from "./numbers";
import { unitOf } from "./units";

export interface Parameter {
  /** As in `set`, `sweep` and `tune`: `device.kp`, `plant.den.1`. */
  path: string;
  name: string;
  at: Path;
  /** What the plan says, if it does. */
  given: Value;
  /** What holds if it does not. */
  fallback: number | undefined;
  unit: string;
  /** For an element: its list, matrix or channel, which the plan may give as text or leave to the default. */
  whole?: { at: Path; value: Json };
}

/** A plan, and the folder within the project that its files and modules are looked for in. */
interface Placed {
  plan: Plan;
  folder: string;
}

/** The catalog lists only the parameters that the PID shares with firmware. */
const FURTHER_PID_PARAMS = { out_min: null, filter: 0, integral: 0, tracking: null };

export const valueOf = (parameter: Parameter) =>
  parameter.given === undefined ? parameter.fallback : numberOf(parameter.given);

export function defaultsOf(catalog: Catalog, role: "plant" | "device", type: string): JsonMap {
  const classes = role === "plant" ? catalog.classes.plants : catalog.classes.devices;
  if (isClass(type)) return (classes[type]?.params ?? {}) as JsonMap;
  if (role === "plant") return (catalog.plants[type]?.params ?? {}) as JsonMap;
  return type === "pid" ? { ...(catalog.devices.pid as JsonMap), ...FURTHER_PID_PARAMS } : {};
}

/** A class as the catalog names it, from the project's folder. A plan names it from its own folder if it can. */
function listedName({ classes }: Catalog, type: string, spec: Value, folder: string): string {
  const steps: string[] = [];
  for (const step of `${folder}/${text(getIn(spec, ["folder"]))}`.split("/")) {
    if (step === "..") steps.pop();
    else if (step && step !== ".") steps.push(step);
  }
  const nearest = [...steps, type].join(".");
  return nearest in classes.plants || nearest in classes.devices ? nearest : type;
}

function elements(parameter: Parameter, value: Json, whole: Parameter["whole"]): Parameter[] {
  if (!Array.isArray(value)) return [{ ...parameter, given: value, fallback: undefined, whole }];
  return value.flatMap((item, place) => {
    const { path, name, at } = parameter;
    return elements(
      { ...parameter, path: `${path}.${place}`, name: `${name}.${place}`, at: [...at, place] },
      item,
      whole,
    );
  });
}

/** The parameters of the plant or device that is at `at`. */
export function partParameters({ plan, folder }: Placed, catalog: Catalog, at: Path, prefix: string): Parameter[] {
  const role = at[0] === "plant" ? "plant" : "device";
  const spec = getIn(plan, at);
  const type = typeOf(spec, role === "device" ? "pid" : "");
  const defaults = defaultsOf(catalog, role, isClass(type) ? listedName(catalog, type, spec, folder) : type);
  const written = entries(getIn(plan, [...at, "params"]));
  return [...new Set([...Object.keys(defaults), ...written.map(([name]) => name)])].flatMap((name) => {
    const place = [...at, "params", name];
    const [given, usual] = [getIn(plan, place), getIn(defaults, [name])];
    const fallback = numberOf(usual);
    const parameter = { path: `${prefix}.${name}`, name, at: place, given, fallback, unit: unitOf(type, name) };
    const isPolynomial = type === "transfer_function" && ["num", "den"].includes(name);
    const isMatrix = type === "state_space" && ["A", "B", "C", "D"].includes(name);
    if (!isPolynomial && !isMatrix) return [parameter];
    const value = isPolynomial ? (coefficientsOf(given ?? usual) ?? given) : given;
    return Array.isArray(value) ? elements(parameter, value, { at: place, value }) : [];
  });
}

/** The settings of the sensors and actuators that are not expressions. A half-typed number is one of them. */
export function channelParameters(plan: Plan): Parameter[] {
  return ["sensors", "actuators"].flatMap((group) =>
    entries(plan[group]).flatMap(([signal, settings]) =>
      entries(settings)
        .filter(([name, given]) => name !== "stuck" && !/[(*<>{]|\bt\b/.test(JSON.stringify(given)))
        .map(([name, given]) => {
          const at = [group, signal, name];
          const whole = { at: [group, signal], value: settings };
          return { path: at.join("."), name, at, given, fallback: undefined, unit: unitOf("channel", name), whole };
        }),
    ),
  );
}

/** The plan's own `params`. An emptied one keeps its place, since each may use those before it. */
export const ownParameters = (plan: Plan): Parameter[] =>
  entries(plan.params).map(([name, given]) => ({
    path: `params.${name}`,
    name,
    at: ["params", name],
    given,
    fallback: undefined,
    unit: text(getIn(plan.units, [name])),
    whole: { at: ["params"], value: plan.params ?? {} },
  }));

export const parametersOf = (work: Placed, catalog: Catalog): Parameter[] => [
  ...ownParameters(work.plan),
  ...devicesOf(work.plan).flatMap((device) => partParameters(work, catalog, device.at, device.prefix)),
  ...plantsOf(work.plan).flatMap((plant) => partParameters(work, catalog, plant.at, plant.prefix)),
  ...channelParameters(work.plan),
];

export function assign(plan: Plan, { at, whole }: Parameter, value: Value): Plan {
  // An emptied element stays, or it would shift the others and take its own field away.
  return whole ? setIn(setIn(plan, whole.at, whole.value), at, value ?? "") : setIn(plan, at, value);
}

/** The parameter that a path names. The only device answers to its name too. */
export function findParameter(work: Placed, catalog: Catalog, path: string): Parameter | undefined {
  const [only, ...others] = devicesOf(work.plan);
  const short = only?.name && !others.length ? path.replace(`device.${only.name}.`, "device.") : path;
  return parametersOf(work, catalog).find((parameter) => parameter.path === short);
}
