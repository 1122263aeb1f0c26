import { Check } from "../fields/Check";
import { Input } from "../fields/Input";
import { Select } from "../fields/Select";
import { figure } from "../format";
import { Alert } from "../parts/Alert";
import { Badge } from "../parts/Badge";
import { Button } from "../parts/Button";
import { Dialog } from "../parts/Dialog";
import { ProgressBar } from "../parts/ProgressBar";
import { getIn, omit, setIn } from "../plan/json";
import { findParameter, parametersOf, valueOf } from "../plan/parameters";
import { edit, sendToTune } from "../state/editing";
import { set, useStore } from "../state/store";
import { rangeFor, useAutoTune } from "./useAutoTune";

export function AutoTuneDialog() {
  const { work, catalog, preview, pinned } = useStore();
  const parameters = parametersOf(work, catalog);
  const { ranges, changeRanges, search, start, stop } = useAutoTune(parameters);
  const paths = Object.keys(ranges);
  const tuned = search.status === "done" ? search.tuned : undefined;
  const others = parameters.filter(({ path }) => !paths.includes(path)).map(({ path }) => path);
  const add = (path: string) => {
    const parameter = findParameter(work, catalog, path);
    if (parameter) changeRanges({ ...ranges, [path]: rangeFor(parameter) });
  };
  const apply = () => {
    set({ pinned: pinned ?? preview.value });
    edit(["tune"], ranges);
    sendToTune(tuned?.values ?? []);
  };
  const footer =
    search.status === "running" ? (
      <>
        <ProgressBar progress={search.progress} />
        <Button icon="stop" onClick={stop}>
          Stop
        </Button>
      </>
    ) : tuned ? (
      <Button kind={tuned.passed ? "primary" : undefined} onClick={apply}>
        {tuned.passed ? "Use these values" : "Use the nearest values"}
      </Button>
    ) : (
      <Button kind="primary" icon="play" disabled={!paths.length} onClick={start}>
        Search
      </Button>
    );
  return (
    <Dialog title="Auto-tune" footer={footer}>
      <p class="muted">
        Searches these ranges for the widest worst margin over every requirement, scenario and corner, and confirms the
        answer by a campaign.
      </p>
      <fieldset class="stack" disabled={search.status === "running"}>
        <table class="table ranges">
          <thead>
            <tr>
              <th>Parameter</th>
              <th>From</th>
              <th>To</th>
              <th class="right">Now</th>
              <th class="right">Found</th>
            </tr>
          </thead>
          <tbody>
            {paths.map((path) => {
              const parameter = findParameter(work, catalog, path);
              return (
                <tr key={path}>
                  <td>
                    <Check label={path} checked onChange={() => changeRanges(omit(ranges, [path]))} />
                  </td>
                  {["from", "to"].map((end, i) => (
                    <td key={end}>
                      <Input
                        label={`${path} ${end}`}
                        value={getIn(ranges, [path, i])}
                        onChange={(value) => changeRanges(setIn(ranges, [path, i], value ?? ""))}
                      />
                    </td>
                  ))}
                  <td class="right">{figure(parameter && valueOf(parameter))}</td>
                  <th class="right">{figure(tuned?.values.find(([found]) => found === path)?.[1])}</th>
                </tr>
              );
            })}
          </tbody>
        </table>
        <div class="row">
          <Select label="Add a parameter" value="" options={[["", "Add a parameter…"], ...others]} onChange={add} />
        </div>
      </fieldset>
      {search.status === "idle" && <Alert text={search.error} />}
      {tuned && (
        <div class="verdict-line" role="status">
          <Badge large verdict={tuned.verdict} />
          <p>
            {tuned.passed
              ? "With the values found, a campaign meets every requirement."
              : "No values were found that meet every requirement."}
            {tuned.conflicts.length > 0 &&
              ` In conflict: ${tuned.conflicts.join(", ")}. Ease one of them, or widen the ranges.`}
          </p>
        </div>
      )}
    </Dialog>
  );
}
