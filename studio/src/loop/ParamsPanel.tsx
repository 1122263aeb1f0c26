import { InYaml } from "../fields/InYaml";
import { Problems } from "../fields/Problems";
import { entries, type Value } from "../plan/json";
import { ownParameters } from "../plan/parameters";
import { useStore } from "../state/store";
import { Sliders } from "./Sliders";

const namesOf = (map: Value) =>
  entries(map)
    .map(([name]) => name)
    .join(", ");

/** The plan's own parameters, derived signals and units, if it has any. */
export function ParamsPanel() {
  const { plan } = useStore().work;
  if (!plan.params && !plan.signals && !plan.units) return null;
  return (
    <section class="panel" aria-label="Plan parameters">
      <header>
        <h2>Plan</h2>
      </header>
      <Sliders parameters={ownParameters(plan)} />
      <Problems at={["params"]} exactly />
      {plan.signals && <InYaml at={["signals"]}>Derived signals: {namesOf(plan.signals)}.</InYaml>}
      {plan.units && <InYaml at={["units"]}>Units of {namesOf(plan.units)}.</InYaml>}
    </section>
  );
}
