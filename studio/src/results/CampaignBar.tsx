import { count, counted } from "../format";
import { Button } from "../parts/Button";
import { ProgressBar } from "../parts/ProgressBar";
import { runCampaign, stopCampaign } from "../state/campaign";
import { useStore } from "../state/store";

/** Says how large the campaign is before it is run, and how far it has come while it runs. */
export function CampaignBar({ label }: { label: string }) {
  const { campaign, checked } = useStore();
  const outline = checked?.outline;
  if (campaign.status === "running") {
    return (
      <div class="toolbar campaign-bar">
        <Button icon="stop" onClick={stopCampaign}>
          Stop
        </Button>
        <ProgressBar progress={campaign.progress} />
      </div>
    );
  }
  const factors = outline && [
    counted(outline.scenarios.length, "scenario"),
    counted(outline.designs, "design"),
    counted(1 + outline.corners + outline.samples, "unit"),
  ];
  return (
    <div class="toolbar campaign-bar">
      <Button
        kind="primary"
        icon="play"
        title="Ctrl+Enter"
        disabled={checked?.ok === false}
        onClick={() => void runCampaign()}
      >
        {label}
      </Button>
      {outline && (
        <p aria-label="Size of the campaign">
          <b>{counted(outline.runs, "run")}</b>
          <span class="muted">
            {" "}
            = {factors?.join(" × ")} · {outline.scenarios.some(({ steps }) => steps?.length) && "at most "}
            {count(checked.rows)} rows
          </span>
        </p>
      )}
      {checked?.ok === false && <p class="muted">Mend what is marked in red, and the plan can run.</p>}
    </div>
  );
}
