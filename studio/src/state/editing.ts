/** Changes to the plan, each of which can be undone. */

import { figure } from "../format";
import { getIn, items, type Path, type Plan, same, setIn, text, type Value } from "../plan/json";
import { scenarioPlace } from "../plan/loop";
import { assign, findParameter } from "../plan/parameters";
import { tell } from "./notice";
import { get, set } from "./store";

export const MOST_UNDONE = 200;
/** Changes to one field that follow each other this closely are one gesture. */
const GESTURE_MS = 1000;

let last = { gesture: "", time: 0, plan: {} };

export function replacePlan(plan: Plan, gesture = "") {
  const { work, past } = get();
  if (same(plan, work.plan)) return;
  const time = performance.now();
  const goesOn = gesture !== "" && gesture === last.gesture && work.plan === last.plan && time - last.time < GESTURE_MS;
  last = { gesture, time, plan };
  set({ work: { ...work, plan, edited: true }, past: goesOn ? past : [...past.slice(-MOST_UNDONE), work], future: [] });
}

/** Replaces the plan by what `typedText` says. A change to its comments alone is a change too. */
export function rewritePlan(plan: Plan, typedText: string) {
  const { work, past } = get();
  set({ work: { ...work, plan, typedText, edited: true }, past: [...past.slice(-MOST_UNDONE), work], future: [] });
}

export const edit = (at: Path, value: Value) => replacePlan(setIn(get().work.plan, at, value));

/** An edit that is one keystroke of several. */
export const type = (at: Path, value: Value) => replacePlan(setIn(get().work.plan, at, value), at.join("."));

export const append = (at: Path, value: Value) => edit([...at, items(getIn(get().work.plan, at)).length], value);

export function undo() {
  const { work, past, future } = get();
  const before = past.at(-1);
  if (before) set({ work: before, past: past.slice(0, -1), future: [work, ...future] });
}

export function redo() {
  const { work, past, future } = get();
  if (future[0]) set({ work: future[0], past: [...past, work], future: future.slice(1) });
}

/** Renames a scenario, in the requirements that name it too. */
export function renameScenario(place: number, name: Value) {
  let { plan } = get().work;
  const old = text(getIn(plan, ["scenarios", place, "name"]));
  if (name === undefined) return;
  items(plan.requirements).forEach((requirement, i) => {
    const named = items(getIn(requirement, ["scenarios"])).findIndex((each) => text(each) === old);
    if (named >= 0) plan = setIn(plan, ["requirements", i, "scenarios", named], name);
  });
  replacePlan(setIn(plan, ["scenarios", place, "name"], name));
  if (get().scenario === old) set({ scenario: text(name) });
}

/** Gives parameters the values that a sweep or the tuner found, and shows the result in Tune. */
export function sendToTune(values: [string, number][], scenario = get().scenario) {
  const { catalog, work } = get();
  let { plan } = work;
  const missed: string[] = [];
  for (const [path, value] of values) {
    const parameter = findParameter({ ...work, plan }, catalog, path);
    if (parameter) plan = assign(plan, parameter, value);
    else if (/^(setpoint$|disturbance$|inputs\.)/.test(path)) {
      plan = setIn(plan, ["scenarios", scenarioPlace(plan, scenario), ...path.split(".")], value);
    } else missed.push(path);
  }
  replacePlan(plan);
  set({ view: "Tune", scenario, dialog: null });
  const done = values.filter(([path]) => !missed.includes(path)).map(([path, value]) => `${path} = ${figure(value)}`);
  tell(
    [done.length && `Set ${done.join(", ")}.`, missed.length && `This plan has no ${missed.join(", ")}.`]
      .filter(Boolean)
      .join(" "),
  );
}
