import { useRef } from "preact/hooks";
import { Input } from "../fields/Input";
import { Problems } from "../fields/Problems";
import { getIn, items, type Value } from "../plan/json";
import { scenarioPlace } from "../plan/loop";
import { numberOf } from "../plan/numbers";
import { assign, type Parameter, valueOf } from "../plan/parameters";
import { useProblems } from "../state/checking";
import { replacePlan } from "../state/editing";
import { get, type State, useStore } from "../state/store";
import { positionOf, POSITIONS, type Scale, scaleAround, valueAt } from "./scale";

/** A longer name goes above its slider. */
const LONGEST_BESIDE = 10;

/** What takes the place of the slider's value in this view, if anything does. */
function overrideOf({ view, work: { plan }, scenario }: State, path: string): string | undefined {
  if (view !== "Tune") return getIn(plan, ["sweep", "grid", path]) === undefined ? undefined : "The grid sweeps this.";
  const pinned = getIn(plan, ["scenarios", scenarioPlace(plan, scenario), "set", path]);
  return pinned === undefined ? undefined : `This scenario sets it to ${JSON.stringify(pinned)}.`;
}

export function Slider({ parameter }: { parameter: Parameter }) {
  const state = useStore();
  const { path, name, unit, given, fallback } = parameter;
  const [problem] = useProblems(parameter.at);
  const value = valueOf(parameter);

  // The scale holds still under the thumb, and is chosen again when the value comes from elsewhere.
  const kept = useRef<{ scale: Scale; value: number | undefined }>();
  if (!kept.current || kept.current.value !== value) {
    const [low = NaN, high = NaN] = items(getIn(state.work.plan, ["tune", path])).map(numberOf);
    const inTuneRange = value !== undefined && low <= value && value <= high && low < high;
    const scale = inTuneRange ? { low, high, log: false } : scaleAround(value ?? 0, path.startsWith("device"), unit);
    kept.current = { scale, value };
  }
  const { scale } = kept.current;
  const position = value === undefined ? 0 : positionOf(scale, value);

  const write = (next: Value) => replacePlan(assign(get().work.plan, parameter, next), path);
  const slide = (to: number) => {
    kept.current = { scale, value: valueAt(scale, to) };
    write(kept.current.value);
  };
  const override = overrideOf(state, path);
  return (
    <div class={`slider ${override ? "overridden" : ""} ${name.length > LONGEST_BESIDE ? "stacked" : ""}`}>
      <span class="name" title={path}>
        {name}
      </span>
      <input
        type="range"
        aria-label={`${path} slider`}
        aria-valuetext={`${value ?? "not set"} ${unit}`}
        max={POSITIONS}
        value={position}
        disabled={value === undefined}
        style={{ "--filled": `${(100 * position) / POSITIONS}%` }}
        onInput={(event) => slide(event.currentTarget.valueAsNumber)}
      />
      <Input
        label={path}
        value={given}
        unit={unit}
        placeholder={fallback === undefined ? "none" : String(fallback)}
        problem={problem?.message}
        onChange={write}
      />
      {override && <p class="hint">{override}</p>}
      <Problems at={parameter.at} />
    </div>
  );
}
