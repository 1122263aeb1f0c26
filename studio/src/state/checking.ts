/** Has the server check the plan as it is edited. */

import { api, ApiError, explain } from "../api/client";
import type { Checked, Diagnostic } from "../api/types";
import type { Path } from "../plan/json";
import { planRequest } from "../plan/request";
import { latest } from "./latest";
import { get, set, useStore, watch } from "./store";

/** Long enough to leave the server to the preview while a slider moves. */
const PAUSE_MS = 80;

function refusal(error: unknown): Checked {
  const whole = { file: "", line: 0, column: 0, message: explain(error), path: "", offset: null, excerpt: "" };
  const diagnostics = error instanceof ApiError && error.diagnostics.length ? error.diagnostics : [whole];
  return { ok: false, diagnostics, outline: null, resolved: null, circuits: [], rows: 0, hash: null };
}

export function keepChecked() {
  const check = latest(async () => {
    const { work, catalog } = get();
    const checked = await planRequest(work, catalog).then(api.check).catch(refusal);
    if (get().work === work) set({ checked });
  });
  let timer: number | undefined;
  watch(["work"], () => {
    clearTimeout(timer);
    timer = window.setTimeout(check, PAUSE_MS);
  });
  // The files that it names may have changed meanwhile.
  watch(["campaign"], () => {
    if (get().campaign.status === "done") check();
  });
  addEventListener("focus", check);
  check();
}

/** The mistakes at a place in the plan, and unless `exactly`, below it. */
export function useProblems(at: Path | undefined, exactly = false): Diagnostic[] {
  const diagnostics = useStore().checked?.diagnostics ?? [];
  const path = at?.join(".");
  return at ? diagnostics.filter((each) => each.path === path || (!exactly && each.path.startsWith(`${path}.`))) : [];
}
