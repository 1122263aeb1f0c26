import { Field } from "../fields/Field";
import { Labelled } from "../fields/Labelled";
import { Select } from "../fields/Select";
import { roundUp } from "../format";
import { codecs, required } from "../plan/codecs";
import { getIn, isMap, type Json, type JsonMap, omit, type Path, text } from "../plan/json";
import { valueOf } from "../plan/parameters";
import { edit } from "../state/editing";
import { PathTable } from "./PathTable";

const GRID = ["sweep", "grid"];
const LIST = required(codecs.coefficients);

function axisAround(value: number): JsonMap {
  const far = value ? Math.sign(value) * roundUp(Math.abs(value) * 3) : 1;
  return { from: Number((far / 40).toPrecision(3)), to: far, steps: 40 };
}

function fields(at: Path, axis: Json, value: number) {
  const kind = isMap(axis) ? text(axis.scale ?? "linear").toLowerCase() : "list";
  const range = isMap(axis) ? omit(axis, ["scale"]) : axisAround(value);
  const ends = [getIn(range, ["from"]) ?? 0, getIn(range, ["to"]) ?? 1];
  const change = (next: string) =>
    edit(at, next === "list" ? ends : next === "log" ? { ...range, scale: "log" } : range);
  return (
    <>
      <Select label="Spacing" value={kind} options={["linear", "log", "list"]} onChange={change} />
      {kind === "list" ? (
        <Field at={at} label="Values" codec={LIST} />
      ) : (
        <>
          <Field at={[...at, "from"]} label="From" placeholder="from" />
          <Labelled text="to">
            <Field at={[...at, "to"]} label="To" />
          </Labelled>
          <Field at={[...at, "steps"]} label="Steps" unit="steps" />
        </>
      )}
    </>
  );
}

export function GridEditor() {
  return (
    <PathTable
      title="Grid"
      at={GRID}
      hint="The designs to try, in every combination. Add two gains to map where the loop passes."
      onAdd={(parameter) => edit([...GRID, parameter.path], axisAround(valueOf(parameter) ?? 0))}
      fields={fields}
    />
  );
}
