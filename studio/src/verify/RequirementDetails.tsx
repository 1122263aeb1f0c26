import { Expression } from "../fields/Expression";
import { Field } from "../fields/Field";
import type { Looks } from "../fields/Input";
import { Labelled } from "../fields/Labelled";
import { codecs } from "../plan/codecs";
import { getIn, type Path, text } from "../plan/json";
import { formOf, isMargin } from "../plan/templates";
import { useStore } from "../state/store";
import { Coverage } from "./Coverage";

/** The keys of a requirement that most leave to their defaults. */
export function RequirementDetails({ at }: { at: Path }) {
  const { work, checked } = useStore();
  const requirement = getIn(work.plan, at);
  const [form, metric] = [formOf(requirement), text(getIn(requirement, ["metric"])).toLowerCase()];
  const field = (key: string, label: string, placeholder: string, looks?: Partial<Looks>) => (
    <Labelled text={label}>
      <Field at={[...at, key]} label={label} placeholder={placeholder} {...looks} />
    </Labelled>
  );
  const [seconds, signal] = [{ unit: "s" }, { codec: codecs.text, suggestions: checked?.outline?.signals ?? [] }];
  return (
    <div class="details">
      <Coverage at={[...at, "scenarios"]} />
      <Labelled text="During">
        <Expression optional at={[...at, "during"]} label="During" placeholder="the whole run" />
      </Labelled>
      {field("from", "Window from", "start", seconds)}
      {field("to", "Window to", "end", seconds)}
      {isMargin(metric) && field("open_at", "Loop opened at", "command", signal)}
      {((form === "metric" && !isMargin(metric)) || form === "matches") &&
        field("signal", "Signal", metric.endsWith("_command") ? "command" : "measurement", signal)}
      {form === "metric" && !isMargin(metric) && field("reference", "Reference", "setpoint", signal)}
      {metric === "settling_time_s" && field("band_pct", "Band", "2", { unit: "%" })}
      {metric === "settling_time_s" && field("band", "Or absolute band", "")}
      {form === "when" && (
        <>
          {field("for", "Trigger lasts", "0", seconds)}
          {field("not_before", "Not before", "0", seconds)}
          {field("hold", "Hold (or “end”)", "to the deadline", seconds)}
          <Labelled text="Or hold until">
            <Expression optional at={[...at, "until"]} label="Or hold until" />
          </Labelled>
        </>
      )}
      {form === "matches" && (
        <>
          {field("abs", "Absolute tolerance", "0")}
          {field("rel", "Relative tolerance", "0")}
          {field("time", "Time tolerance", "0", seconds)}
        </>
      )}
      {field("min_yield", "Least yield", "every unit")}
      {field("confidence", "At confidence", "0.95")}
    </div>
  );
}
