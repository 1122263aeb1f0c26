/** Keeps the plan in step with its file, which an editor or git may change while the studio shows it. */

import { api, ApiError, explain } from "../api/client";
import { isMap, same } from "../plan/json";
import { fromFile } from "./documents";
import { MOST_UNDONE } from "./editing";
import { latest } from "./latest";
import { tell } from "./notice";
import { get, set, type State } from "./store";

/** Whether the file that the plan came from now says something else, or cannot be read. */
export const hasLeftItsFile = ({ work, outdatedFile }: State) => work.file !== null && work.file === outdatedFile;

function warn(why: string) {
  if (!hasLeftItsFile(get())) set({ outdatedFile: get().work.file, notice: { text: why, isError: true } });
}

async function follow() {
  const { file } = get().work;
  if (!file) return;
  const found = await api.plan(file.path).catch((error: unknown) => error as ApiError);
  const { work, past, outdatedFile } = get();
  if (work.file !== file) return;
  if (found instanceof Error) {
    // A server that has gone is reported by the plan's check.
    if (found.status !== 0) warn(`${file.path} can no longer be read, and is shown as it was: ${explain(found)}`);
  } else if (same(found.plan, file.plan)) {
    if (outdatedFile) set({ outdatedFile: null });
    if (found.text !== work.openedText) noteText(found.text);
  } else if (work.edited || !isMap(found.plan)) {
    warn(`${file.path} has changed on disk. What is shown is your own version; open the file to see the other.`);
  } else {
    // A board is not driven by a plan that the user has yet to see.
    set({ work: fromFile(found), past: [...past.slice(-MOST_UNDONE), work], future: [], connected: "" });
    tell(`${file.path} changed on disk, and was read again.`);
  }
}

/** Only its comments or its layout have changed. */
const noteText = (openedText: string) => set({ work: { ...get().work, openedText }, connected: "" });

export function followFile() {
  const look = latest(follow);
  addEventListener("focus", look);
  look();
}
