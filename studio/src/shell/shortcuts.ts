import { runCampaign } from "../state/campaign";
import { redo, undo } from "../state/editing";
import { exportPlan } from "../state/exporting";
import { attempt } from "../state/notice";
import { get, set, VIEWS } from "../state/store";

/** Leaves the field that has the focus, so that what was typed in it is part of the plan. */
function commitTyping() {
  const field = document.activeElement;
  if (!(field instanceof HTMLInputElement)) return;
  field.blur();
  field.focus();
}

function actionFor(event: KeyboardEvent): (() => void) | undefined {
  const { dialog, view } = get();
  if (dialog) return undefined;
  const chosen = VIEWS[Number(/^Digit(\d)$/.exec(event.code)?.[1]) - 1];
  const isTyping = event.target instanceof Element && event.target.matches("textarea, input:not([type])");
  if (event.altKey) return chosen && !event.ctrlKey && !isTyping ? () => set({ view: chosen }) : undefined;
  if (!event.ctrlKey && !event.metaKey) return undefined;
  const key = event.key.toLowerCase();
  if (key === "o") return () => set({ dialog: "open" });
  if (key === "s") return () => attempt(exportPlan());
  if (key === "z" && !isTyping) return event.shiftKey ? redo : undo;
  if (key !== "enter" || view === "Evidence") return undefined;
  return () => {
    if (view === "Tune") set({ view: "Verify" });
    void runCampaign();
  };
}

export function listenForShortcuts() {
  addEventListener("keydown", (event) => {
    const action = actionFor(event);
    if (!action) return;
    event.preventDefault();
    commitTyping();
    action();
  });
}
