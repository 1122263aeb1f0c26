import { CampaignBar } from "../results/CampaignBar";
import { CampaignStatus } from "../results/CampaignStatus";
import { Results } from "../results/Results";
import { isStale } from "../state/campaign";
import { useStore } from "../state/store";
import { Requirements } from "./Requirements";
import { Scenarios } from "./Scenarios";

export function VerifyView() {
  const state = useStore();
  const { campaign } = state;
  return (
    <main>
      <CampaignBar label="Run campaign" />
      <div class="page">
        <CampaignStatus invitation="Run the campaign to judge every requirement on every run, and seal the evidence." />
        {campaign.status === "done" && <Results evidence={campaign.evidence} holds={!isStale(state)} />}
        <Requirements />
        <Scenarios />
      </div>
    </main>
  );
}
