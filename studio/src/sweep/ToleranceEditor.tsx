import { Check } from "../fields/Check";
import { Field } from "../fields/Field";
import { Input } from "../fields/Input";
import { Labelled } from "../fields/Labelled";
import { Problems } from "../fields/Problems";
import { Select } from "../fields/Select";
import { entries, getIn, type Json, type Path, setIn, text } from "../plan/json";
import type { Parameter } from "../plan/parameters";
import { edit, replacePlan, type } from "../state/editing";
import { useStore } from "../state/store";
import { PathTable } from "./PathTable";

const TOLERANCES = ["sweep", "tolerances"];
const KINDS = [["pct", "± percent"], "uniform", "normal"] as const;

function fields(at: Path, tolerance: Json, value: number) {
  const kind = entries(tolerance)[0]?.[0] ?? "pct";
  const times = (factor: number) => Number((value * factor).toPrecision(4));
  const starts: Record<string, Json> = {
    pct: 10,
    uniform: [times(0.9), times(1.1)].toSorted((a, b) => a - b),
    normal: { mean: value, sd: Math.abs(times(0.03)) },
  };
  const end = (label: string, i: number) => (
    <Input label={label} value={getIn(tolerance, [kind, i])} onChange={(next) => type([...at, kind, i], next ?? "")} />
  );
  return (
    <>
      <Select
        label="Distribution"
        value={kind}
        options={KINDS}
        onChange={(next) => edit(at, { [next]: starts[next] ?? 0 })}
      />
      {kind === "pct" && <Field at={[...at, "pct"]} label="Percent" unit="%" />}
      {kind === "uniform" && end("Low", 0)}
      {kind === "uniform" && <Labelled text="to">{end("High", 1)}</Labelled>}
      {kind === "normal" && <Field at={[...at, kind, "mean"]} label="Mean" unit="mean" />}
      {kind === "normal" && <Field at={[...at, kind, "sd"]} label="Standard deviation" unit="sd" />}
    </>
  );
}

export function ToleranceEditor() {
  const { plan } = useStore().work;
  const isOn = (key: string) => text(getIn(plan, ["sweep", key])).toLowerCase() === "true";
  const toggle = (key: string, label: string, hint: string) => (
    <Check label={label} hint={hint} checked={isOn(key)} onChange={(is) => edit(["sweep", key], is || undefined)} />
  );
  const add = ({ path }: Parameter) => {
    const next = setIn(plan, [...TOLERANCES, path], { pct: 10 });
    // A tolerance is refused unless some unit is drawn from it.
    replacePlan(getIn(plan, ["sweep", "samples"]) ? next : setIn(next, ["sweep", "corners"], true));
  };
  return (
    <PathTable
      title="Tolerances"
      at={TOLERANCES}
      hint="How built parts differ. Add one for histograms and a yield."
      onAdd={add}
      fields={fields}
    >
      <div class="row units">
        {toggle("corners", "Corners", "Every combination of the extremes")}
        {toggle("search", "Search", "Look for the worst unit between the corners")}
        <Labelled text="Samples">
          <Field at={["sweep", "samples"]} label="Samples" placeholder="0" />
        </Labelled>
        <Labelled text="Seed">
          <Field at={["sweep", "seed"]} label="Seed" placeholder="0" />
        </Labelled>
      </div>
      {["corners", "search", "samples", "seed"].map((key) => (
        <Problems key={key} at={["sweep", key]} />
      ))}
      <Problems at={TOLERANCES} exactly />
      <Problems at={["sweep"]} exactly />
    </PathTable>
  );
}
