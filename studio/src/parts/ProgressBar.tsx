import type { Progress } from "../api/types";
import { count, counted } from "../format";

export function ProgressBar({ progress }: { progress: Progress | null }) {
  const known = progress && progress.total_rows > 0;
  return (
    <div class="progress">
      <progress aria-label="Progress" {...(known && { value: progress.rows, max: progress.total_rows })} />
      <span>{known ? `${count(progress.runs)} of ${counted(progress.total_runs, "run")}` : "Working…"}</span>
    </div>
  );
}
