import type { Evidence } from "../api/types";
import { Card } from "../parts/Card";

/** What was run, by what, and where the record of it is. */
export function Provenance({ evidence: { path, campaign, manifest } }: { evidence: Evidence }) {
  const { outline } = campaign;
  const facts = [
    ["Plan", outline.name],
    ["Plant", outline.plant],
    ["Device", outline.devices.map(({ type, rung }) => `${type} (${rung})`).join(", ")],
    ...(manifest?.devices ?? []).map(({ link, identity }) => [link, identity]),
    [
      "Run by",
      `XiLoop ${campaign.tool_version} (engine ${campaign.engine})${campaign.realtime ? ", in real time" : ""}`,
    ],
    ["Folder", path],
    ["Plan's hash", campaign.hash],
  ];
  return (
    <Card title="Record">
      <dl class="record">
        {facts.map(([name, value], i) => (
          <div key={i}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}
