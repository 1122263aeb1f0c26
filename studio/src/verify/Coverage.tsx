import { Check } from "../fields/Check";
import { Pager } from "../parts/Pager";
import { usePage } from "../parts/usePage";
import { getIn, items, type Path, text } from "../plan/json";
import { scenarioNames } from "../plan/loop";
import { edit } from "../state/editing";
import { useStore } from "../state/store";

/** Which scenarios a requirement applies to. */
export function Coverage({ at }: { at: Path }) {
  const { plan } = useStore().work;
  const all = scenarioNames(plan);
  const covered = new Set(items(getIn(plan, at) ?? all).map(text));
  const names = [...new Set([...all, ...covered])];
  const page = usePage(names);
  const cover = (name: string, is: boolean) => {
    const next = new Set(is ? [...covered, name] : [...covered].filter((each) => each !== name));
    edit(at, next.size === all.length && all.every((each) => next.has(each)) ? undefined : [...next]);
  };
  return (
    <div class="row wide" role="group" aria-label="Scenarios">
      <span class="muted">Scenarios</span>
      {page.rows.map(([name]) => (
        <Check key={name} label={name} checked={covered.has(name)} onChange={(is) => cover(name, is)} />
      ))}
      <Pager page={page} label="covered scenarios" names={names} />
    </div>
  );
}
