import { InYaml } from "../fields/InYaml";
import { Problems } from "../fields/Problems";
import { entries, omit } from "../plan/json";
import type { Plant } from "../plan/loop";
import { partParameters } from "../plan/parameters";
import { useStore } from "../state/store";
import { Sliders } from "./Sliders";

/** One of a list of plants. Only its parameters have a form. */
export function ListedPlant({ plant: { at, spec, type, name, prefix } }: { plant: Plant }) {
  const { work, catalog } = useStore();
  return (
    <section class="panel" aria-label={`Plant ${name}`.trim()}>
      <header>
        <h2 title={name}>{name || "Plant"}</h2>
      </header>
      <InYaml>
        A plant of type <code>{type}</code>.
      </InYaml>
      <Problems at={at} exactly />
      <Problems at={[...at, "params"]} exactly />
      {entries(omit(spec, ["params"])).map(([key]) => (
        <Problems key={key} at={[...at, key]} />
      ))}
      <Sliders parameters={partParameters(work, catalog, at, prefix)} />
    </section>
  );
}
