/** Opening, importing and saving. */

import { api } from "../api/client";
import type { Example } from "../api/types";
import { fileName } from "../format";
import { isMap, type Plan, same, text } from "../plan/json";
import type { Work } from "../plan/request";
import { platform } from "../platform";
import { MOST_UNDONE } from "./editing";
import { tell } from "./notice";
import { get, NO_ANSWER_YET, set } from "./store";

const MOST_SHELVED = 10;

export const unsaved = (plan: Plan, folder = ""): Work => ({ plan, folder, file: null, edited: false });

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
  const { plan, folder } = await api.plan(path);
  open({ plan: asPlan(plan), folder, file: { path, plan }, edited: false });
}

export async function openExample(example: Example) {
  if (!example.files.length) {
    open(unsaved(example.plan));
    return;
  }
  const { path, folder, plan } = await api.copyExample(example.name);
  open({ plan, folder, file: { path, plan }, edited: false });
  tell(`This example has files of its own, which are in ${folder} in the project.`);
  await refreshFiles();
}

export function asPlan(document: Plan): Plan {
  if (!isMap(document)) throw new Error("A plan is a map with a plant, scenarios and requirements.");
  return document;
}

function withinProject(path: string): string | undefined {
  const [whole = "", project = ""] = [path, get().files.folder].map((each) => each.replaceAll("\\", "/"));
  return whole.startsWith(`${project}/`) ? whole.slice(project.length + 1) : undefined;
}

const startFolder = () => [get().files.folder, get().work.folder].filter(Boolean).join("/");

export async function importPlan() {
  const picked = await platform.pickPlan(startFolder());
  if (!picked) return;
  const path = withinProject(picked.path);
  if (path) await openPath(path);
  else open(unsaved(asPlan(await api.parse(picked.text))));
}

/** Saves by a download, or by the desktop's dialog. Tells where, unless the user cancelled. */
export async function saveFile(name: string, content: Promise<string>): Promise<string | null> {
  const path = await platform.save(startFolder(), name, await content);
  if (path) tell(`Saved ${path}`);
  return path;
}

export async function exportPlan() {
  const { work } = get();
  const name =
    work.file?.path
      .split("/")
      .at(-1)
      ?.replace(/\.json$/, ".yaml") ?? `${fileName(text(work.plan.name))}.yaml`;
  const saved = await saveFile(name, api.dump(work.plan));
  const path = saved && withinProject(saved);
  if (!path) return;
  const { plan, folder } = await api.plan(path);
  if (get().work === work) set({ work: { plan, folder, file: { path, plan }, edited: false } });
  await refreshFiles();
}
