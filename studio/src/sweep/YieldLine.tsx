import type { Yield } from "../api/types";
import { count, percent } from "../format";

export function YieldLine({ name, found }: { name: string; found: Yield | null | undefined }) {
  if (!found?.samples) return null;
  return (
    <p class="yield" title={`Where it is lowest: scenario ${found.scenario}, design ${found.design}`}>
      {name} <b>{percent(found.passed / found.samples)}</b>{" "}
      <span class="muted">
        {count(found.passed)} of {count(found.samples)} samples; at least {percent(found.lower_bound)} at{" "}
        {percent(found.confidence)} confidence
        {found.samples_needed != null && `; ${count(found.samples_needed)} samples would decide`}
      </span>
    </p>
  );
}
