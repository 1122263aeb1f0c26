import { Field } from "../fields/Field";
import { InYaml } from "../fields/InYaml";
import { Labelled } from "../fields/Labelled";
import { MapEditor } from "../fields/MapEditor";
import { codecs } from "../plan/codecs";
import { showFlow } from "../plan/flow";
import { getIn, items, type Path } from "../plan/json";
import { parametersOf } from "../plan/parameters";
import { useStore } from "../state/store";

export function ScenarioDetails({ at }: { at: Path }) {
  const { work, catalog } = useStore();
  const paths = parametersOf(work, catalog).map(({ path }) => path);
  const steps = items(getIn(work.plan, [...at, "sequence"]));
  return (
    <div class="details maps">
      <div class="wide">
        <Labelled text="Description">
          <Field at={[...at, "description"]} label="Description" codec={codecs.text} />
        </Labelled>
      </div>
      {steps.length > 0 && (
        <div class="wide stack" role="group" aria-label="Sequence">
          <h4>Sequence</h4>
          {steps.map((step, i) => (
            <code key={i}>{showFlow(step).replace(/^\{|\}$/g, "")}</code>
          ))}
          <InYaml>A step's values replace the scenario's.</InYaml>
        </div>
      )}
      <MapEditor at={[...at, "inputs"]} title="Further inputs" />
      <MapEditor at={[...at, "set"]} title="Parameters set here" names={paths} />
      <MapEditor at={[...at, "sensors"]} title="Sensor faults" names={["measurement"]} start={{ stuck: "t >= 1" }} />
      <MapEditor at={[...at, "actuators"]} title="Actuator faults" names={["command"]} start={{ gain: 0.5 }} />
      <p class="hint wide">
        A signal is a number, an expression, <code>{"{steps: [[0, 1], [2, 3]]}"}</code>,{" "}
        <code>{"{ramp: [[0, 0], [1, 5]]}"}</code> or <code>{"{file: log.csv, column: speed}"}</code>.
      </p>
    </div>
  );
}
