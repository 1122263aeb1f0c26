import { useLayoutEffect, useRef } from "preact/hooks";
import { CampaignBar } from "../results/CampaignBar";
import { CampaignStatus } from "../results/CampaignStatus";
import { isStale } from "../state/campaign";
import { useStore } from "../state/store";
import { GridEditor } from "./GridEditor";
import { SweepResults } from "./SweepResults";
import { ToleranceEditor } from "./ToleranceEditor";

export function SweepView() {
  const state = useStore();
  const evidence = state.campaign.status === "done" ? state.campaign.evidence : undefined;
  const results = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (evidence) results.current?.scrollIntoView({ block: "nearest" });
  }, [evidence]);
  return (
    <main>
      <CampaignBar label="Run sweep" />
      <div class="page">
        <div class="sweep-setup">
          <GridEditor />
          <ToleranceEditor />
        </div>
        <div class="sweep-results" ref={results}>
          <CampaignStatus invitation="Set a grid, tolerances or both, then run the sweep." />
          {evidence && <SweepResults evidence={evidence} holds={!isStale(state)} canSend />}
        </div>
      </div>
    </main>
  );
}
