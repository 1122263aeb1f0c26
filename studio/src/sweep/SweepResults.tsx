import { useState } from "preact/hooks";
import type { Evidence } from "../api/types";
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
  if (!manifest || outline.runs <= outline.scenarios.length) return null;
  return (
    <>
      {outline.paths.some(({ steps }) => steps > 0) && <MapPanel evidence={evidence} holds={holds} canSend={canSend} />}
      <YieldLine name="Yield of all requirements together" found={manifest.joint_yield} />
      <div class={holds ? "spreads" : "spreads doubted"}>
        {manifest.requirements.map((summary) => {
          const rule = outline.requirements.find(({ id }) => id === summary.id);
          const show = (run: number) => setChosen({ run, requirement: summary.id });
          return rule && <Spread key={summary.id} summary={summary} rule={rule} holds={holds} onShowRun={show} />;
        })}
      </div>
      {chosen && <RunPanel evidence={evidence} {...chosen} holds={holds} onClose={() => setChosen(undefined)} />}
    </>
  );
}
