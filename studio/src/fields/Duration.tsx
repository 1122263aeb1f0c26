import { getIn, type Path, text } from "../plan/json";
import { hasSequence } from "../plan/loop";
import { useStore } from "../state/store";
import { Field } from "./Field";

/** How long the scenario at `at` runs. For a sequence that is only a limit, and may be left out. */
export function Duration({ at }: { at: Path }) {
  const { plan } = useStore().work;
  const isOpenEnded = (getIn(plan, [...at, "duration"]) ?? plan.duration) === undefined && hasSequence(getIn(plan, at));
  return (
    <Field
      at={[...at, "duration"]}
      label="Duration"
      unit={isOpenEnded ? "" : "s"}
      placeholder={isOpenEnded ? "no limit" : text(plan.duration)}
    />
  );
}
