import { Choice } from "../fields/Choice";
import { Labelled } from "../fields/Labelled";
import { MapEditor } from "../fields/MapEditor";
import { More } from "../fields/More";
import { partParameters } from "../plan/parameters";
import { useStore } from "../state/store";
import { FileChoice } from "./FileChoice";
import { PlantEquations } from "./PlantEquations";
import { Sliders } from "./Sliders";
import { StateSpace } from "./StateSpace";
import { TransferFunction } from "./TransferFunction";
import { useRarelyUsed } from "./useRarelyUsed";

const WITH_SOLVER = ["actuator", "first_order", "dc_motor", "state_space"];

export function PlantSettings({ type }: { type: string }) {
  const { work, catalog } = useStore();
  const [usual, rare] = useRarelyUsed(partParameters(work, catalog, ["plant"], "plant"));
  const doc = type === "transfer_function" || type === "equations" ? undefined : catalog.plants[type]?.doc;
  const namesItsOwn = type === "equations" || type === "fmu";
  return (
    <>
      {doc && <p class="hint">{doc}</p>}
      {type === "transfer_function" && <TransferFunction />}
      {type === "state_space" && <StateSpace />}
      {type === "fmu" && <FileChoice at={["plant", "file"]} ending=".fmu" />}
      {type === "log" && <FileChoice at={["plant", "file"]} ending=".csv" />}
      {type !== "state_space" && <Sliders parameters={usual} />}
      {type === "equations" && <PlantEquations />}
      {type === "state_space" && (
        <More title="Sliders for the matrices">
          <Sliders parameters={usual} />
        </More>
      )}
      {(rare.length > 0 || WITH_SOLVER.includes(type)) && (
        <More title="More plant settings">
          <Sliders parameters={rare} />
          {WITH_SOLVER.includes(type) && (
            <Labelled text="Solver" at={["plant", "solver"]}>
              <Choice at={["plant", "solver"]} label="Solver" words={["exact", "euler"]} />
            </Labelled>
          )}
        </More>
      )}
      {namesItsOwn && (
        <More title="Add or remove parameters">
          <MapEditor at={["plant", "params"]} title="Plant parameters" start={1} />
        </More>
      )}
    </>
  );
}
