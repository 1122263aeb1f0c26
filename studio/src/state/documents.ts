/** Opening and importing plans, and saving files. */

import { api } from "../api/client";
import type { Example, PlanFile } from "../api/types";
import { isMap, type Plan, same } from "../plan/json";
import type { Work } from "../plan/request";
import { platform } from "../platform";
import { MOST_UNDONE } from "./editing";
import { tell } from "./notice";
import { get, NO_ANSWER_YET, set } from "./store";

const MOST_SHELVED = 10;

export const unsaved = (plan: Plan, folder = ""): Work => ({ plan, folder, file: null, edited: false });

export const fromFile = ({ path, folder, plan, text }: PlanFile): Work => ({
  plan: asPlan(plan),
  folder,
  file: { path, plan },
  edited: false,
  openedText: text,
});

/** Shows another plan. One with changes is put on the shelf, so that opening never has to ask and never loses. */
export function open(next: Work) {
  const { work, past, shelf, opened, campaign } = get();
  const shelved = [...(work.edited ? [{ work, left: new Date().toISOString() }] : []), ...shelf];
  set({
    work: next,
    past: [...past.slice(-MOST_UNDONE), work],
    future: [],
    shelf: shelved.filter((each) => !same(each.work, next)).slice(0, MOST_SHELVED),
    opened: opened + 1,
    dialog: null,
    notice: null,
    envelope: false,
    realtime: false,
    checked: null,
    scenario: "",
    connected: "",
    preview: NO_ANSWER_YET,
    bode: NO_ANSWER_YET,
    live: null,
    pinned: null,
    campaign: campaign.status === "running" ? campaign : { status: "none" },
  });
  if (get().view === "Evidence") set({ view: "Tune" });
}

export async function refreshFiles() {
  set({ files: await api.files() });
  // Under Python the catalog lists the classes in those files.
  if (get().catalog.python) set({ catalog: await api.catalog() });
}

export async function openPath(path: string) {
  open(fromFile(await api.plan(path)));
}

export async function openExample(example: Example) {
  if (!example.files.length) {
    open(unsaved(example.plan));
    return;
  }
  const file = await api.copyExample(example.name);
  open(fromFile(file));
  tell(`This example has files of its own, which are in ${file.folder} in the project.`);
  await refreshFiles();
}

export function asPlan(document: Plan): Plan {
  if (!isMap(document)) throw new Error("A plan is a map with a plant, scenarios and requirements.");
  return document;
}

export function withinProject(path: string): string | undefined {
  const [whole = "", project = ""] = [path, get().files.folder].map((each) => each.replaceAll("\\", "/"));
  return whole.startsWith(`${project}/`) ? whole.slice(project.length + 1) : undefined;
}

const startFolder = () => [get().files.folder, get().work.folder].filter(Boolean).join("/");

export async function importPlan() {
  const picked = await platform.pickPlan(startFolder());
  if (!picked) return;
  const path = withinProject(picked.path);
  if (path) await openPath(path);
  else open({ ...unsaved(asPlan(await api.parse(picked.text))), openedText: picked.text });
}

/** Saves by a download, or by the desktop's dialog. Tells where, unless the user cancelled. */
export async function saveFile(name: string, content: Promise<string>): Promise<string | null> {
  const path = await platform.save(startFolder(), name, await content);
  if (path) tell(`Saved ${path}`);
  return path;
}
