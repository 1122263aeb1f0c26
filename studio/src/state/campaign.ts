/** The campaign that Verify and Sweep share. */

import { api, explain } from "../api/client";
import { type Running, startJob } from "../api/job";
import { same } from "../plan/json";
import { planRequest } from "../plan/request";
import { get, set, type State } from "./store";

let job: Running<{ evidence: string }> | undefined;

export async function runCampaign() {
  const { work, catalog, campaign } = get();
  if (campaign.status === "running") return;
  set({ campaign: { status: "running", progress: null } });
  const request = planRequest(work, catalog).then((base) => ({ ...base, kind: "campaign" as const }));
  job = startJob(request, ({ progress }) => set({ campaign: { status: "running", progress } }));
  try {
    const result = await job.done;
    // What is shown is what was sealed.
    const evidence = result && (await api.evidence(result.evidence));
    set({ campaign: evidence ? { status: "done", evidence, work } : { status: "stopped" }, evidence: null });
  } catch (error) {
    set({ campaign: { status: "error", error: explain(error) } });
  }
}

export const stopCampaign = () => job?.stop();

/** Whether the plan on the screen, or a file that it names, is no longer what was judged. */
export const isStale = ({ campaign, work, checked }: State) =>
  campaign.status === "done" &&
  !(
    same(campaign.work.plan, work.plan) &&
    campaign.work.folder === work.folder &&
    checked?.hash === campaign.evidence.campaign.hash
  );

/** A page that is gone could never stop its campaign, so leaving asks first, and then stops it. */
export function guardCampaign() {
  addEventListener("beforeunload", (event) => {
    if (get().campaign.status === "running") event.preventDefault();
  });
  addEventListener("pagehide", () => get().campaign.status === "running" && stopCampaign());
}
