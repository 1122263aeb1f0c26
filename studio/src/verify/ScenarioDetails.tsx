import { Field } from "../fields/Field";
import { Labelled } from "../fields/Labelled";
import { MapEditor } from "../fields/MapEditor";
import { codecs } from "../plan/codecs";
import type { Path } from "../plan/json";
import { parametersOf } from "../plan/parameters";
import { useStore } from "../state/store";

export function ScenarioDetails({ at }: { at: Path }) {
  const { work, catalog } = useStore();
  const paths = parametersOf(work, catalog).map(({ path }) => path);
  return (
    <div class="details maps">
      <div class="wide">
        <Labelled text="Description">
          <Field at={[...at, "description"]} label="Description" codec={codecs.text} />
        </Labelled>
      </div>
      <MapEditor at={[...at, "inputs"]} title="Further inputs" />
      <MapEditor at={[...at, "set"]} title="Parameters set here" names={paths} />
      <MapEditor at={[...at, "sensors"]} title="Sensor faults" names={["measurement"]} start={{ stuck: "t >= 1" }} />
      <MapEditor at={[...at, "actuators"]} title="Actuator faults" names={["command"]} start={{ gain: 0.5 }} />
      <p class="hint wide">
        A signal is a number, an expression in <code>t</code>, <code>{"{steps: [[0, 1], [2, 3]]}"}</code>,{" "}
        <code>{"{ramp: [[0, 0], [1, 5]]}"}</code> or <code>{"{file: log.csv, column: speed}"}</code>.
      </p>
    </div>
  );
}
