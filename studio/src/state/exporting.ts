/** Saves the plan as YAML, and asks first if that would lose something. */

import { api } from "../api/client";
import { fileName } from "../format";
import { text } from "../plan/json";
import type { Work } from "../plan/request";
import { lostComments, yamlOf } from "../plan/writing";
import { fromFile, refreshFiles, saveFile, withinProject } from "./documents";
import { get, set } from "./store";

/** An export that waits for the user's word. */
export interface Export {
  work: Work;
  yaml: string;
  /** The comments that it leaves out. */
  lost: string[];
}

export async function exportPlan() {
  const { work } = get();
  const written = await yamlOf(work);
  const pending = { work, yaml: written.yaml, lost: lostComments(work, written) };
  if (pending.lost.length === 0) await finishExport(pending);
  else set({ dialog: "export", pendingExport: pending });
}

export async function finishExport({ work, yaml }: Export) {
  const name =
    work.file?.path
      .split("/")
      .at(-1)
      ?.replace(/\.json$/, ".yaml") ?? `${fileName(text(work.plan.name))}.yaml`;
  const saved = await saveFile(name, Promise.resolve(yaml));
  const path = saved && withinProject(saved);
  if (!path) return;
  const file = await api.plan(path);
  if (get().work === work) set({ work: fromFile(file) });
  await refreshFiles();
}
