/** How a plan that is being edited is named to the server. */

import { api } from "../api/client";
import type { Catalog, PlanRequest } from "../api/types";
import { type Plan, same, text } from "./json";
import { needsDisk } from "./loop";
import { assign, findParameter, parametersOf } from "./parameters";

export interface Work {
  plan: Plan;
  /** The folder, within the project, that its file paths start from. */
  folder: string;
  /** The file that it was opened from, and what that held. */
  file: { path: string; plan: Plan } | null;
  /** Whether it has changes that were not exported. */
  edited: boolean;
  /** The YAML that it was opened from, and that was last typed for it. The plan may have moved on from both. */
  openedText?: string;
  typedText?: string;
}

/** The `--set` options that turn the file's plan into this one, if that can be done. */
function overrides({ plan, folder, file }: Work, catalog: Catalog): string[] | undefined {
  if (!file) return undefined;
  let rebuilt = file.plan;
  const set: string[] = [];
  for (const { path, given } of parametersOf({ plan, folder }, catalog)) {
    const original = findParameter({ plan: rebuilt, folder }, catalog, path);
    if (!original || given === undefined || same(original.given, given)) continue;
    rebuilt = assign(rebuilt, original, given);
    set.push(`${path}=${typeof given === "number" ? text(given) : JSON.stringify(given)}`);
  }
  return same(rebuilt, plan) ? set : undefined;
}

/** The plan itself, unless it must come from disk. Then the file is first checked to be what the screen shows. */
export async function planRequest(work: Work, catalog: Catalog): Promise<PlanRequest> {
  const set = needsDisk(work.plan) ? overrides(work, catalog) : undefined;
  if (!set || !work.file) return { plan: work.plan, ...(work.folder && { folder: work.folder }) };
  const { path, plan } = work.file;
  if (!same((await api.plan(path)).plan, plan)) throw new Error(`${path} has changed on disk; open it again.`);
  return { path, set };
}

/** A path within the project, as seen from one of its folders. */
export function relativeTo(folder: string, path: string): string {
  const from = folder.split("/").filter((step) => step && step !== ".");
  const to = path.split("/");
  while (from.length && from[0] === to[0]) {
    from.shift();
    to.shift();
  }
  return [...from.map(() => ".."), ...to].join("/");
}
