import { useCallback } from "preact/hooks";
import { api } from "../api/client";
import { counted, moment } from "../format";
import { Badge } from "../parts/Badge";
import { Button } from "../parts/Button";
import { Empty } from "../parts/Empty";
import { Pending } from "../parts/Pending";
import { useLoad } from "../parts/useLoad";
import { set, useStore } from "../state/store";
import { EvidencePage } from "./EvidencePage";

export function EvidenceView() {
  const { evidence, campaign, altered } = useStore();
  // eslint-disable-next-line hooks/exhaustive-deps -- a campaign that ends adds to the list
  const { value: all, error } = useLoad(useCallback(() => api.campaigns(), [campaign.status]));
  const chosen = all?.find(({ id }) => id === evidence) ?? all?.[0];
  if (!all || !chosen) {
    const action = (
      <Button kind="primary" onClick={() => set({ view: "Verify" })}>
        Go to Verify
      </Button>
    );
    return (
      <main class="whole">
        {all ? (
          <Empty title="No evidence yet" action={action}>
            Each campaign seals its plan, traces and verdicts in the project folder. Run one, and it is listed here.
          </Empty>
        ) : (
          <Pending error={error} />
        )}
      </main>
    );
  }
  return (
    <>
      <nav class="sidebar campaigns" aria-label="Campaigns">
        {all.map(({ id, name, verdict, started, runs }) => (
          <button
            key={id}
            type="button"
            aria-current={id === chosen.id}
            title={id}
            onClick={() => set({ evidence: id })}
          >
            <b class="clipped">{name}</b>
            {altered.includes(id) ? (
              <Badge verdict={null} otherwise="altered" />
            ) : (
              <Badge verdict={verdict} otherwise="unsealed" />
            )}
            <span class="muted">{moment(started)}</span>
            <span class="muted right">{counted(runs, "run")}</span>
          </button>
        ))}
      </nav>
      <EvidencePage key={chosen.id} id={chosen.id} all={all} />
    </>
  );
}
