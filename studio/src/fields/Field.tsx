import { getIn, type Path } from "../plan/json";
import { useProblems } from "../state/checking";
import { type } from "../state/editing";
import { useStore } from "../state/store";
import { Input, type Looks } from "./Input";

/** A text box for one place in the plan. Left empty, the key is left out. */
export function Field({ at, ...looks }: Looks & { at: Path }) {
  const value = getIn(useStore().work.plan, at);
  const [problem] = useProblems(at);
  return <Input {...looks} value={value} problem={problem?.message} onChange={(next) => type(at, next)} />;
}
