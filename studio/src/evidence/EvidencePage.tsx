import { useCallback, useState } from "preact/hooks";
import { api, explain } from "../api/client";
import type { Listed, Verification } from "../api/types";
import { counted } from "../format";
import { Alert } from "../parts/Alert";
import { Button } from "../parts/Button";
import { Pending } from "../parts/Pending";
import { Tabs } from "../parts/Tabs";
import { useLoad } from "../parts/useLoad";
import { Results } from "../results/Results";
import { type Doubt, Stamp } from "../results/Stamp";
import { verifyEvidence } from "../state/evidence";
import { SweepResults } from "../sweep/SweepResults";
import { Comparison } from "./Comparison";
import { OpenPlan } from "./OpenPlan";
import { Provenance } from "./Provenance";
import { Query } from "./Query";
import { Report } from "./Report";

const TABS = ["Results", "Report", "Compare", "SQL"] as const;

/** A manifest only claims its verdict, so none is shown until the files have been checked against it. */
function doubtOf(verification: Verification | undefined, error: unknown): Doubt | undefined {
  if (error) return { word: "unverified", why: explain(error) };
  if (!verification) return { word: "verifying", why: "Checking its files and verdicts…" };
  if (verification.intact || !verification.sealed) return undefined;
  return { word: "altered", why: "This evidence is not what was sealed, so its verdicts show nothing." };
}

export function EvidencePage({ id, all }: { id: string; all: Listed[] }) {
  const [tab, setTab] = useState<(typeof TABS)[number]>("Results");
  const [verify, setVerify] = useState(() => () => verifyEvidence(id));
  const verified = useLoad(verify);
  const { value: evidence, error } = useLoad(useCallback(() => api.evidence(id), [id]));
  const [doubt, holds] = [doubtOf(verified.value, verified.error), verified.value?.intact === true];
  if (!evidence) {
    return (
      <main>
        <Pending error={error} />
      </main>
    );
  }

  return (
    <main>
      <div class="toolbar">
        <Tabs label="Evidence" tabs={TABS} chosen={tab} onChoose={setTab} />
        <div class="row">
          {holds && <span class="muted">Intact: {counted(verified.value?.files ?? 0, "file")} as sealed</span>}
          <Button title="Check its hashes and verdicts again" onClick={() => setVerify(() => () => verifyEvidence(id))}>
            Verify
          </Button>
          <OpenPlan evidence={evidence} />
        </div>
      </div>
      <div class="page">
        <Stamp evidence={evidence} doubt={doubt} />
        <Alert text={verified.value?.findings.slice(0, 20).join("\n")} />
        {tab === "Results" && (
          <>
            <Results evidence={evidence} holds={holds} />
            <SweepResults evidence={evidence} holds={holds} />
            <Provenance evidence={evidence} />
          </>
        )}
        {tab === "Report" && holds && <Report id={id} />}
        {tab === "Compare" && holds && <Comparison id={id} all={all} />}
        {tab === "SQL" && <Query id={id} />}
      </div>
    </main>
  );
}
