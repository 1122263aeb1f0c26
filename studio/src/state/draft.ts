/** Keeps the work of each project across a reload or a restart. */

import { isMap } from "../plan/json";
import { platform } from "../platform";
import { attempt } from "./notice";
import { get, type State, VIEWS, watch } from "./store";

const KEPT = ["work", "shelf", "view", "scenario", "envelope", "showBode", "sql"] as const;
type Draft = Pick<State, (typeof KEPT)[number]> & Partial<Pick<State, "theme">>;

/** While a slider moves, the draft is written no more often than this. */
const PAUSE_MS = 250;

export const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

export async function loadDraft(project: string): Promise<Draft | undefined> {
  try {
    const draft = JSON.parse((await platform.loadDraft(project)) ?? "") as Draft;
    return isMap(draft.work.plan) && Array.isArray(draft.shelf) && VIEWS.includes(draft.view) ? draft : undefined;
  } catch {
    return undefined;
  }
}

export async function saveDraft() {
  const state = get();
  // A theme is kept only if it was chosen against the system's.
  const keys = [...KEPT, ...(state.theme === systemTheme() ? [] : ["theme" as const])];
  const text = JSON.stringify(Object.fromEntries(keys.map((key) => [key, state[key]])));
  await platform.saveDraft(state.files.folder, text).catch((error: unknown) => {
    throw new Error(`Your work cannot be kept here (${String(error)}). Export the plan before you leave.`);
  });
}

export function keepDraft() {
  let timer: number | undefined;
  const flush = () => {
    if (timer === undefined) return;
    clearTimeout(timer);
    timer = undefined;
    attempt(saveDraft());
  };
  watch([...KEPT, "theme"], () => (timer ??= window.setTimeout(flush, PAUSE_MS)));
  addEventListener("pagehide", flush);
  addEventListener("blur", flush);
}
