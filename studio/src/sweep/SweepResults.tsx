import { useState } from "preact/hooks";
import type { Evidence } from "../api/types";
import { Pager } from "../parts/Pager";
import { unmetFirst, usePage } from "../parts/usePage";
import { RunPanel } from "../results/RunPanel";
import { MapPanel } from "./MapPanel";
import { Spread } from "./Spread";
import { YieldLine } from "./YieldLine";

export function SweepResults({ evidence, holds, canSend }: { evidence: Evidence; holds: boolean; canSend?: boolean }) {
  const [chosen, setChosen] = useState<{ run: number; requirement: string }>();
  const {
    manifest,
    campaign: { outline },
  } = evidence;
  const summaries = unmetFirst(manifest?.requirements ?? [], ({ verdict }) => verdict === "PASS");
  const page = usePage(summaries);
  if (!manifest || outline.runs <= outline.scenarios.length) return null;
  return (
    <>
      {outline.paths.some(({ steps }) => steps > 0) && <MapPanel evidence={evidence} holds={holds} canSend={canSend} />}
      {holds && <YieldLine name="Yield of all requirements together" found={manifest.joint_yield} />}
      <Pager page={page} label="histograms" names={summaries.map(({ id }) => id)} />
      <div class={holds ? "spreads" : "spreads doubted"}>
        {page.rows.map(([summary]) => {
          const rule = outline.requirements.find(({ id }) => id === summary.id);
          const show = (run: number) => setChosen({ run, requirement: summary.id });
          return rule && <Spread key={summary.id} summary={summary} rule={rule} holds={holds} onShowRun={show} />;
        })}
      </div>
      {chosen && <RunPanel evidence={evidence} {...chosen} holds={holds} onClose={() => setChosen(undefined)} />}
    </>
  );
}
