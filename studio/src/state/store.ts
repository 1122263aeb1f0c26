/** The studio's one store. The other files of this folder change it; components read it. */

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Board, Bode, Catalog, Checked, Evidence, Files, Progress, RunView } from "../api/types";
import type { Work } from "../plan/request";
import type { Export } from "./exporting";

export const VIEWS = ["Tune", "Verify", "Sweep", "Evidence"] as const;
export type View = (typeof VIEWS)[number];

/** An answer, and the revision that it is for. */
export interface Answer<T> {
  revision: number;
  value: T | null;
  error: string | null;
}

export type Campaign =
  | { status: "none" | "stopped" }
  | { status: "running"; progress: Progress | null }
  | { status: "error"; error: string }
  | { status: "done"; evidence: Evidence; work: Work };

export interface State {
  catalog: Catalog;
  files: Files;
  board: Board;
  view: View;
  theme: "light" | "dark";
  dialog: "open" | "yaml" | "call" | "tune" | "export" | null;
  pendingExport: Export | null;
  notice: { text: string; isError: boolean } | null;

  work: Work;
  past: Work[];
  future: Work[];
  /** Edited plans that gave way to another, newest first. */
  shelf: { work: Work; left: string }[];
  /** Counts the plans opened, so that editors start afresh with each. */
  opened: number;
  checked: Checked | null;
  /** The file of a plan, once it was found to hold something else. */
  outdatedFile: Work["file"];

  /** Counts the changes to whatever Tune's run depends on. */
  revision: number;
  /** Answers for revisions before this one are out of date. */
  due: number;
  scenario: string;
  envelope: boolean;
  realtime: boolean;
  showBode: boolean;
  /** The addresses of the boards that the user has let Tune drive. */
  connected: string;
  preview: Answer<RunView>;
  bode: Answer<Bode>;
  /** The rows of a run that is under way, or that was stopped. */
  live: RunView | null;
  running: boolean;
  pinned: RunView | null;

  campaign: Campaign;
  /** The evidence that the Evidence view shows; the newest if null. */
  evidence: string | null;
  /** The evidence that was found not to be what was sealed. */
  altered: string[];
  sql: string | null;
}

export const NO_ANSWER_YET = { revision: -1, value: null, error: null };

let state: State;
const listeners = new Set<(before: State) => void>();

export function createStore(start: Pick<State, "catalog" | "files" | "board" | "work" | "theme"> & Partial<State>) {
  state = {
    view: "Tune",
    dialog: null,
    pendingExport: null,
    notice: null,
    past: [],
    future: [],
    shelf: [],
    opened: 0,
    checked: null,
    outdatedFile: null,
    revision: 0,
    due: 0,
    scenario: "",
    envelope: false,
    realtime: false,
    showBode: false,
    connected: "",
    preview: NO_ANSWER_YET,
    bode: NO_ANSWER_YET,
    live: null,
    running: false,
    pinned: null,
    campaign: { status: "none" },
    evidence: null,
    altered: [],
    sql: null,
    ...start,
  };
}

export const get = () => state;

export function set(change: Partial<State>) {
  const before = state;
  state = { ...state, ...change };
  for (const listener of listeners) listener(before);
}

/** Calls back after each change to any of these keys, or to anything if none is named. */
export function watch(keys: (keyof State)[], listener: () => void): () => void {
  const filtered = (before: State) => {
    if (!keys.length || keys.some((key) => before[key] !== state[key])) listener();
  };
  listeners.add(filtered);
  return () => listeners.delete(filtered);
}

export const Store = createContext<State | null>(null);

export const useStore = (): State => useContext(Store) ?? state;
