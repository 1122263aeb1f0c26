import { useEffect, useRef, useState } from "preact/hooks";
import { explain } from "../api/client";
import { type Running, startJob } from "../api/job";
import type { Progress, Tuned } from "../api/types";
import { roundUp } from "../format";
import { entries, getIn, type JsonMap } from "../plan/json";
import { type Parameter, valueOf } from "../plan/parameters";
import { planRequest } from "../plan/request";
import { GAINS } from "../plan/templates";

import { get } from "../state/store";

type Search =
  | { status: "idle"; error?: string }
  | { status: "running"; progress: Progress | null }
  | { status: "done"; tuned: Tuned };

export function rangeFor(parameter: Parameter): number[] {
  const value = valueOf(parameter) ?? 0;
  const end = value ? roundUp(Math.abs(value) * 8) : 1;
  return value < 0 ? [-end, 0] : [0, end];
}

/** The plan's ranges, or else some for its gains. */
function firstRanges(parameters: Parameter[]): JsonMap {
  const { plan } = get().work;
  if (entries(plan.tune).length) return Object.fromEntries(entries(plan.tune));
  const gains = parameters.filter(({ name, path }) => GAINS.includes(name) && path.startsWith("device"));
  // A gain that is an expression is tuned through the parameters that it reads.
  const numbers = gains.filter((gain) => valueOf(gain) !== undefined);
  const free = numbers.filter(({ path }) => getIn(plan, ["sweep", "grid", path]) === undefined);
  return Object.fromEntries(free.map((gain) => [gain.path, rangeFor(gain)]));
}

/** A search for parameters, which ends with the dialog that shows it.  */
export function useAutoTune(parameters: Parameter[]) {
  const [ranges, setRanges] = useState(() => firstRanges(parameters));
  const [search, setSearch] = useState<Search>({ status: "idle" });
  const job = useRef<Running<Tuned>>();
  const stop = () => job.current?.stop();
  useEffect(() => stop, []);

  const start = () => {
    const { work, catalog } = get();
    setSearch({ status: "running", progress: null });
    const request = planRequest({ ...work, plan: { ...work.plan, tune: ranges } }, catalog).then((base) => ({
      ...base,
      kind: "tune" as const,
    }));
    job.current = startJob(request, ({ progress }) => setSearch({ status: "running", progress }));
    job.current.done.then(
      (tuned) => setSearch(tuned ? { status: "done", tuned } : { status: "idle" }),
      (error: unknown) => setSearch({ status: "idle", error: explain(error) }),
    );
  };
  const changeRanges = (next: JsonMap) => {
    setRanges(next);
    if (search.status === "done") setSearch({ status: "idle" });
  };
  return { ranges, changeRanges, search, start, stop };
}
