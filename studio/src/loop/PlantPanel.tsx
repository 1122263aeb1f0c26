import { Problems } from "../fields/Problems";
import { Select } from "../fields/Select";
import { NONE, typeOf } from "../plan/loop";
import { newPlant } from "../plan/templates";
import { edit } from "../state/editing";
import { useStore } from "../state/store";
import { PlantSettings } from "./PlantSettings";

const NAMES: Record<string, string> = {
  actuator: "Actuator",
  first_order: "First-order lag",
  dc_motor: "DC motor",
  transfer_function: "Transfer function",
  state_space: "State space",
  equations: "Equations",
  fmu: "FMU",
  [NONE]: "None",
};

export function PlantPanel() {
  const { work, catalog } = useStore();
  const type = typeOf(work.plan.plant);
  const types = new Set([
    ...Object.keys(NAMES),
    ...Object.keys(catalog.plants),
    ...Object.keys(catalog.classes.plants),
  ]);
  return (
    <section class="panel" aria-label="Plant">
      <header>
        <h2>Plant</h2>
        <Select
          label="Plant type"
          value={type}
          options={[...types].map((each) => [each, NAMES[each] ?? each] as const)}
          onChange={(next) => edit(["plant"], newPlant(next))}
        />
      </header>
      <Problems at={["plant"]} exactly />
      <Problems at={["plant", "type"]} />
      <Problems at={["plant", "params"]} exactly />
      {type === NONE ? (
        <p class="hint">The scenario's inputs alone drive the devices.</p>
      ) : (
        <PlantSettings key={type} type={type} />
      )}
    </section>
  );
}
