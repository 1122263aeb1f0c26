import { Alert } from "../parts/Alert";
import { Badge } from "../parts/Badge";
import { isStale } from "../state/campaign";
import { useStore } from "../state/store";
import { Stamp } from "./Stamp";

/** How the last campaign ended, or `invitation` if there has been none. */
export function CampaignStatus({ invitation }: { invitation: string }) {
  const state = useStore();
  const { campaign } = state;
  if (campaign.status === "done") {
    const doubt = { word: "out of date", why: "The plan or its files have changed since this campaign. Run it again." };
    return <Stamp evidence={campaign.evidence} doubt={isStale(state) ? doubt : undefined} />;
  }
  const [word, why] = {
    none: ["not run", invitation],
    running: ["running", "The verdict comes when every run is judged and the evidence is sealed."],
    stopped: ["stopped", "The campaign was stopped before its end, so it has no verdict."],
    error: ["not run", ""],
  }[campaign.status];
  return (
    <div class="verdict-line card" role="status" aria-label="Verdict">
      <Badge large verdict={null} otherwise={word} />
      {campaign.status === "error" ? <Alert text={campaign.error} /> : <p class="muted">{why}</p>}
    </div>
  );
}
