/** What differs between a browser and the desktop window. */

declare global {
  interface Window {
    __TAURI__?: { core: { invoke: <R>(command: string, values: object) => Promise<R> } };
  }
}

export interface Picked {
  /** The whole path on the desktop; a browser tells only the name. */
  path: string;
  text: string;
}

interface Platform {
  pickPlan: (start: string) => Promise<Picked | null>;
  /** Where it was saved, or null if the user cancelled. */
  save: (start: string, name: string, text: string) => Promise<string | null>;
  loadDraft: (project: string) => Promise<string | null>;
  saveDraft: (project: string, text: string) => Promise<void>;
  openProject?: (start: string) => Promise<void>;
}

const draftKey = (project: string) => `xiloop:${project}`;

const browser: Platform = {
  async pickPlan() {
    const input = Object.assign(document.createElement("input"), { type: "file", accept: ".yaml,.yml,.json" });
    await new Promise((resolve) => {
      input.onchange = input.oncancel = resolve;
      input.click();
    });
    const file = input.files?.[0];
    return file ? { path: file.name, text: await file.text() } : null;
  },
  save(_, name, text) {
    const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    return Promise.resolve(name);
  },
  // Each tab keeps its own draft across a reload, and a new tab starts from the latest of any.
  loadDraft: (project) =>
    Promise.resolve().then(() => sessionStorage.getItem(draftKey(project)) ?? localStorage.getItem(draftKey(project))),
  saveDraft: (project, text) =>
    new Promise((resolve) => {
      for (const storage of [sessionStorage, localStorage]) storage.setItem(draftKey(project), text);
      resolve();
    }),
};

const desktop = ({ invoke }: NonNullable<Window["__TAURI__"]>["core"]): Platform => ({
  pickPlan: (start) => invoke("open_plan", { start }),
  save: (start, name, text) => invoke("save_file", { start, name, text }),
  loadDraft: (project) => invoke("load_draft", { project }),
  saveDraft: (project, text) => invoke("save_draft", { project, text }),
  async openProject(start) {
    const url = await invoke<string | null>("open_project", { start });
    if (url) location.assign(url);
  },
});

export const platform = window.__TAURI__ ? desktop(window.__TAURI__.core) : browser;
