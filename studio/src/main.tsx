import "./locale";
import "uplot/dist/uPlot.min.css";
import "./styles/theme.css";
import "./styles/controls.css";
import "./styles/shell.css";
import "./styles/editors.css";
import "./styles/charts.css";
import "./styles/results.css";
import "./styles/tune.css";
import "./styles/sweep.css";

import { render } from "preact";
import { api, explain } from "./api/client";
import { Empty } from "./parts/Empty";
import { NEW_PLAN } from "./plan/templates";
import { App } from "./shell/App";
import { listenForShortcuts } from "./shell/shortcuts";
import { guardCampaign } from "./state/campaign";
import { keepChecked } from "./state/checking";
import { followFile } from "./state/disk";
import { refreshFiles, unsaved } from "./state/documents";
import { keepDraft, loadDraft, systemTheme } from "./state/draft";
import { keepPreview } from "./state/preview";
import { createStore, get, watch } from "./state/store";

async function firstWork() {
  const example = (await api.examples()).find(({ name }) => name === "actuator_pid");
  return unsaved(example?.plan ?? NEW_PLAN);
}

async function start(root: Element) {
  try {
    const [catalog, files, board] = await Promise.all([api.catalog(), api.files(), api.board()]);
    const draft = (await loadDraft(files.folder)) ?? { work: await firstWork() };
    createStore({ catalog, files, board, theme: systemTheme(), ...draft });
  } catch (error) {
    render(<Empty title="XiLoop Studio cannot start">{explain(error)}</Empty>, root);
    return;
  }
  // Before anything is drawn, since plots take their colours from the page.
  const applyTheme = () => document.documentElement.setAttribute("data-theme", get().theme);
  watch(["theme"], applyTheme);
  applyTheme();
  // A server that has gone is reported by the plan's check.
  addEventListener("focus", () => void refreshFiles().catch(() => undefined));
  listenForShortcuts();
  guardCampaign();
  keepDraft();
  followFile();
  keepChecked();
  keepPreview();
  render(<App />, root);
}

void start(document.getElementById("studio") ?? document.body);
