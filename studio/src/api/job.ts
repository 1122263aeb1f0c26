import { api, ApiError, NO_ANSWER } from "./client";
import type { Job, PlanRequest } from "./types";

export interface Running<R> {
  /** The result, or null if the job was stopped. */
  done: Promise<R | null>;
  stop: () => void;
}

/** Starts a job and follows it to its end. It can be stopped at once, even before the server has named it. */
export function startJob<R>(request: Promise<PlanRequest>, onEvent: (job: Job) => void): Running<R> {
  const named = request.then(api.startJob);
  const follow = (id: string) =>
    new Promise<R | null>((resolve, reject) => {
      const events = api.jobEvents(id);
      events.onmessage = (event: MessageEvent<string>) => {
        const job = JSON.parse(event.data) as Job;
        onEvent(job);
        if (job.status === "running") return;
        events.close();
        if (job.status === "error") reject(new Error(job.error ?? "The job failed."));
        else resolve(job.status === "done" ? (job.result as R) : null);
      };
      events.onerror = () => {
        events.close();
        stop();
        reject(new ApiError(NO_ANSWER, 0));
      };
    });
  // Whatever keeps a stop from arriving also ends `done`, which is where it is reported.
  const stop = () => void named.then(api.stopJob).catch(() => undefined);
  return { done: named.then(follow), stop };
}
