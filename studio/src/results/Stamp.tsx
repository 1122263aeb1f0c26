import { api, type ReportFile } from "../api/client";
import type { Evidence } from "../api/types";
import { Select } from "../fields/Select";
import { count, counted, fileName, moment } from "../format";
import { Badge } from "../parts/Badge";
import { Message } from "../parts/Message";
import { saveFile } from "../state/documents";
import { attempt } from "../state/notice";

const REPORTS = [
  ["", "Save report…"],
  ["report.html", "HTML"],
  ["report.md", "Markdown"],
  ["junit.xml", "JUnit"],
] as const;

/** Why a verdict cannot be relied on. */
export interface Doubt {
  word: string;
  why: string;
}

interface Props {
  evidence: Evidence;
  doubt?: Doubt;
}

/** A campaign's verdict, unless there is a doubt, which then takes its place. */
export function Stamp({ evidence: { id, manifest, campaign }, doubt }: Props) {
  const save = (file: string) =>
    attempt(saveFile(`${fileName(campaign.outline.name)}-${file}`, api.report(id, file as ReportFile)));
  const met = manifest?.requirements.filter(({ verdict }) => verdict === "PASS").length ?? 0;
  const unchecked = manifest?.not_checked.length ? `not checked: ${manifest.not_checked.join(", ")}` : "";
  const facts = [
    counted(manifest?.runs.total ?? campaign.outline.runs, "run"),
    manifest?.rung,
    moment(campaign.started),
    unchecked,
  ];
  const scope = campaign.outline.designs > 1 ? " by every design" : "";
  const unsealed = "This campaign did not reach its end, so it has no verdict.";
  return (
    <div class="verdict-line card" role="status" aria-label="Verdict">
      <Badge large verdict={doubt ? null : manifest?.verdict} otherwise={doubt?.word ?? "unsealed"} />
      <div>
        <b>
          {doubt?.why ??
            (manifest
              ? `${count(met)} of ${counted(manifest.requirements.length, "requirement")} met${scope}`
              : unsealed)}
        </b>
        <p class="muted">{facts.filter(Boolean).join(" · ")}</p>
        {manifest?.notes?.map((note) => (
          <p key={note}>
            <Message text={note} />
          </p>
        ))}
      </div>
      {manifest && <Select label="Save report" value="" options={REPORTS} onChange={save} />}
    </div>
  );
}
