/** Keeps Tune's run, and its Bode plot, in step with the plan. */

import { api, explain } from "../api/client";
import { type Running, startJob } from "../api/job";
import type { Job, PlanRequest, RunView } from "../api/types";
import { getIn } from "../plan/json";
import { addressesOf, readsFiles, scenarioNames, scenarioPlace, timingOf } from "../plan/loop";
import { numberOf } from "../plan/numbers";
import { planRequest } from "../plan/request";
import { latest } from "./latest";
import { type Answer, get, set, type State, watch } from "./store";

/** An answer may trail a moving slider by this long. Any older and it is shown as out of date. */
const GRACE_MS = 120;
/** Longer runs go as jobs, which can be stopped. */
const MOST_DIRECT_ROWS = 200_000;

let job: Running<RunView> | undefined;

export const isCurrent = (answer: Answer<unknown>, state: State) => answer.revision >= state.due;

export const drivesBoard = ({ work, catalog }: State) => addressesOf(work.plan, catalog) !== "";

/** Opening a plan must not move a motor: a board is driven only once the user has said so. */
export function awaitsConnection({ work, catalog, connected }: State): boolean {
  const addresses = addressesOf(work.plan, catalog);
  return addresses !== "" && addresses !== connected;
}

export const connect = () => set({ connected: addressesOf(get().work.plan, get().catalog) });

async function request({ work, catalog, scenario }: State): Promise<PlanRequest> {
  const name = scenarioNames(work.plan)[scenarioPlace(work.plan, scenario)];
  return { ...(await planRequest(work, catalog)), scenario: name };
}

async function answer<T>(revision: number, asked: Promise<T | null>): Promise<Answer<T>> {
  try {
    return { revision, value: await asked, error: null };
  } catch (error) {
    return { revision, value: null, error: explain(error) };
  }
}

/** Adds an event's rows to the live trace. Its `n` tells how many came before them, and so when they start again. */
function showRows({ live: rows, n, scenario }: Job) {
  if (!rows.t.length) return;
  const { live, realtime, work } = get();
  const before = n > rows.t.length ? live : null;
  const t = [...(before?.t ?? []), ...rows.t];
  // An event has only the newest setpoint, which is near enough if its rows are few or the setpoint is constant.
  const given = getIn(work.plan, ["scenarios", scenarioPlace(work.plan, scenario ?? ""), "setpoint"]);
  const newest = realtime || numberOf(given) !== undefined ? rows.setpoint : null;
  const setpoint = newest == null ? [] : rows.t.map(() => newest);
  const signals = Object.entries({ setpoint, measurement: rows.y, command: rows.u })
    .filter(([, values]) => values.length)
    .map(([name, values], i) => ({ name, values: [...(before?.signals[i]?.values ?? []), ...values] }));
  const unjudged = { status: "not_run", note: null, run: 0, metrics: {}, parameters: [], checks: [] };
  set({ live: { ...unjudged, scenario: scenario ?? "", samples: t.length, t, signals } });
}

async function runAsJob(state: State): Promise<RunView | null> {
  const { envelope, realtime } = state;
  const asked = request(state).then((base) => ({ ...base, kind: "preview" as const, envelope, realtime }));
  job = startJob<RunView>(asked, showRows);
  set({ running: true, live: null });
  try {
    return await job.done;
  } finally {
    job = undefined;
  }
}

/** Only the server can tell how long a sequence may run, and until it has, that may be very long. */
function mostRows({ work: { plan }, scenario, checked }: State): number {
  const place = scenarioPlace(plan, scenario);
  const { duration, dt } = timingOf(plan, place);
  return duration === undefined ? (checked?.outline?.scenarios[place]?.rows ?? Infinity) : duration / dt;
}

const runPreview = latest(async () => {
  const state = get();
  if (state.view !== "Tune" || awaitsConnection(state) || state.preview.revision === state.revision) return;
  const isSlow = state.realtime || drivesBoard(state) || mostRows(state) > MOST_DIRECT_ROWS;
  const direct = async () => api.preview({ ...(await request(state)), envelope: state.envelope });
  const preview = await answer(state.revision, isSlow ? runAsJob(state) : direct());
  const now = get();
  if (now.opened !== state.opened || now.preview.revision > state.revision) set({ running: false, live: null });
  // After a mistake the last trace stays, out of date, so that the chart does not blink as one types.
  else if (preview.error) set({ running: false, live: null, preview: { ...preview, value: now.preview.value } });
  else set({ running: false, live: preview.value ? null : now.live, preview });
  if (preview.value) runBode();
});

const runBode = latest(async () => {
  const state = get();
  if (state.view !== "Tune" || !state.showBode || awaitsConnection(state)) return;
  if (state.bode.revision === state.revision) return;
  const bode = await answer(state.revision, request(state).then(api.bode));
  if (get().opened === state.opened) set({ bode });
});

export const stopPreview = () => job?.stop();

export function rerun() {
  const revision = get().revision + 1;
  // Only a run that is over within the grace may keep its verdicts on show until the next replaces them.
  const { view, realtime } = get();
  const isQuick = view === "Tune" && !realtime && !drivesBoard(get());
  set({ revision, ...(!isQuick && { due: revision }) });
  setTimeout(() => {
    const { due, preview, bode, showBode } = get();
    const isBehind = preview.revision < revision || (showBode && bode.revision < revision);
    if (isBehind && due < revision) set({ due: revision });
  }, GRACE_MS);
  stopPreview();
  runPreview();
}

/** A run in real time or on a board is not repeated unasked, so its result is dropped when its files change. */
function dropWhenFilesChange() {
  let seen: { work: State["work"]; hash: string | null | undefined } | undefined;
  watch(["checked"], () => {
    const { work, checked, realtime, revision } = get();
    const hasChanged = seen?.work === work && seen.hash !== checked?.hash;
    seen = checked ? { work, hash: checked.hash } : undefined;
    if (!hasChanged || !readsFiles(work.plan) || !(realtime || drivesBoard(get()))) return;
    const error = "A file that the plan names may have changed since this run began. Run it again.";
    // A run that is under way answers for the revision before, which is no longer due.
    const next = revision + 1;
    set({ revision: next, due: next, preview: { ...get().preview, revision: next, error } });
  });
}

export function keepPreview() {
  dropWhenFilesChange();
  watch(["work", "scenario", "envelope", "realtime", "connected"], rerun);
  watch(["view", "showBode"], () => {
    set({ due: get().revision });
    if (get().view !== "Tune") stopPreview();
    runPreview();
    if (get().preview.revision === get().revision) runBode();
  });
  // The user may be back from editing a file that the plan names, or from starting the server again.
  addEventListener("focus", () => {
    const { work, preview, realtime } = get();
    if ((readsFiles(work.plan) || preview.error) && !realtime && !drivesBoard(get())) rerun();
  });
  addEventListener("pagehide", stopPreview);
  runPreview();
}
