import { Expression } from "../fields/Expression";
import { Field } from "../fields/Field";
import { Labelled } from "../fields/Labelled";
import { Select } from "../fields/Select";
import { entries, getIn, type Path, text } from "../plan/json";
import { type Form, formOf, FORMS, isAtFrequency, reform, withMetric } from "../plan/templates";
import { metricUnit } from "../plan/units";
import { edit } from "../state/editing";
import { useStore } from "../state/store";

/** What a requirement asks, laid out as a sentence. */
export function Rule({ at }: { at: Path }) {
  const { work, catalog } = useStore();
  const requirement = getIn(work.plan, at);
  const form = formOf(requirement);
  const written = text(getIn(requirement, ["metric"]));
  const metrics = [...Object.keys(catalog.metrics), ...entries(work.plan.metrics).map(([name]) => name)];
  const metric = metrics.find((name) => name.toLowerCase() === written.toLowerCase()) ?? written;
  const choose = (word: string) =>
    edit(at, metrics.includes(word) ? withMetric(requirement, word, catalog) : reform(requirement, word as Form));
  const number = (key: string, caption: string, unit: string, placeholder = "") => (
    <Labelled text={caption}>
      <Field at={[...at, key]} label={key} unit={unit} placeholder={placeholder} />
    </Labelled>
  );
  return (
    <div class="rule">
      <Select
        label="Rule"
        title={catalog.metrics[metric]}
        value={form === "metric" ? metric : form}
        options={[...FORMS.filter((each) => each !== "metric"), ...metrics]}
        onChange={choose}
      />
      {form === "metric" ? (
        <>
          {(isAtFrequency(metric) || getIn(requirement, ["hz"]) !== undefined) && number("hz", "at", "Hz")}
          {number("min", "min", metricUnit(metric))}
          {number("max", "max", metricUnit(metric))}
        </>
      ) : (
        <Expression at={[...at, form]} label={form} placeholder="measurement < 1.2" />
      )}
      {form === "when" && (
        <div class="rule">
          <Labelled text="then">
            <Expression at={[...at, "then"]} label="then" placeholder="command == 0" />
          </Labelled>
          {number("within", "within", "s")}
        </div>
      )}
    </div>
  );
}
