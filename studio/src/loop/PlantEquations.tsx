import { MapEditor } from "../fields/MapEditor";
import { Setting } from "../fields/Setting";
import { codecs } from "../plan/codecs";
import { entries, getIn } from "../plan/json";
import { useStore } from "../state/store";

export function PlantEquations() {
  const states = entries(getIn(useStore().work.plan, ["plant", "states"])).map(([name]) => name);
  return (
    <>
      <Setting at={["plant", "inputs"]} label="Inputs" codec={codecs.names} placeholder="command" />
      <MapEditor at={["plant", "states"]} title="States at the start" />
      <MapEditor at={["plant", "let"]} title="Intermediate values" />
      <MapEditor at={["plant", "derivatives"]} title="Derivatives" sign="′ =" names={states} />
      <MapEditor at={["plant", "outputs"]} title="Outputs" />
    </>
  );
}
