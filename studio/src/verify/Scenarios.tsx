import { Duration } from "../fields/Duration";
import { Expression } from "../fields/Expression";
import { Field } from "../fields/Field";
import { Input } from "../fields/Input";
import { Problems } from "../fields/Problems";
import { Button } from "../parts/Button";
import { Card } from "../parts/Card";
import { Pager } from "../parts/Pager";
import { usePage } from "../parts/usePage";
import { codecs } from "../plan/codecs";
import { showFlow } from "../plan/flow";
import { freshName, getIn, items, type Json, type JsonMap, omit, pick, text } from "../plan/json";
import { hasSequence, scenarioNames } from "../plan/loop";
import { append, renameScenario } from "../state/editing";
import { useStore } from "../state/store";
import { EditorRow } from "./EditorRow";
import { ScenarioDetails } from "./ScenarioDetails";

const IN_THE_ROW = ["name", "description", "setpoint", "disturbance", "duration", "dt"];

/** A sequence by the names of its steps, which fit on a line. */
const stepsOf = (scenario: Json): JsonMap =>
  hasSequence(scenario)
    ? { sequence: items(getIn(scenario, ["sequence"])).map((step) => text(getIn(step, ["name"]))) }
    : {};

export function Scenarios() {
  const { plan } = useStore().work;
  const [scenarios, names] = [items(plan.scenarios), scenarioNames(plan)];
  const last = scenarios.at(-1) ?? { setpoint: 1, duration: 3 };
  // Requirements may read a sequence's steps, and its steps the rest of the scenario.
  const like = hasSequence(last)
    ? omit(last, ["name", "description"])
    : pick(last, ["setpoint", "inputs", "duration", "dt"]);
  const page = usePage(scenarios);
  const add = () => {
    append(["scenarios"], { name: freshName("scenario_", names), ...like });
    page.show(scenarios.length);
  };
  return (
    <Card
      title="Scenarios"
      tools={
        <Button icon="plus" onClick={add}>
          Add scenario
        </Button>
      }
    >
      <Pager page={page} label="scenarios" names={names} />
      <div class="editor scenarios">
        <div class="editor-row heads">
          {["", "Name", "Setpoint", "Disturbance", "Duration", "Tick"].map((head) => (
            <span key={head}>{head}</span>
          ))}
        </div>
        {page.rows.map(([scenario, i]) => {
          const at = ["scenarios", i];
          const summary = showFlow({ ...stepsOf(scenario), ...omit(scenario, [...IN_THE_ROW, "sequence"]) }).slice(
            1,
            -1,
          );
          return (
            <EditorRow key={i} at={at} name={names[i] ?? ""} summary={summary} details={<ScenarioDetails at={at} />}>
              <Input
                lazy
                label="Name"
                codec={codecs.text}
                value={names[i]}
                onChange={(name) => renameScenario(i, name)}
              />
              <Expression optional at={[...at, "setpoint"]} label="Setpoint" placeholder="none" />
              <Expression optional at={[...at, "disturbance"]} label="Disturbance" placeholder="none" />
              <Duration at={at} />
              <Field
                at={[...at, "dt"]}
                label="Tick"
                unit={typeof plan.dt === "string" ? "" : "s"}
                placeholder={text(plan.dt ?? 0.001)}
              />
            </EditorRow>
          );
        })}
        {!scenarios.length && <p class="hint">A scenario says what happens to the loop, and for how long. Add one.</p>}
        <Problems at={["scenarios"]} exactly />
      </div>
    </Card>
  );
}
