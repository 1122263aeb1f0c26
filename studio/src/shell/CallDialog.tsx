import { useState } from "preact/hooks";
import { api } from "../api/client";
import { Button } from "../parts/Button";
import { Dialog } from "../parts/Dialog";
import { Pending } from "../parts/Pending";
import { Tabs } from "../parts/Tabs";
import { useLoad } from "../parts/useLoad";
import { commandLine, curl, python } from "../plan/commands";
import { scenarioNames, scenarioPlace } from "../plan/loop";
import { planRequest } from "../plan/request";
import { get } from "../state/store";

const TABS = ["curl", "Python", "Command line"] as const;

/** The calls that do what the view does: one run for Tune, and the campaign elsewhere. */
async function calls() {
  const { work, catalog, view, scenario } = get();
  const [request, yaml] = await Promise.all([planRequest(work, catalog), api.dump(work.plan)]);
  const isRun = view === "Tune";
  const url = `${location.origin}/api/${isRun ? "preview" : "campaign"}`;
  const body = isRun ? { ...request, scenario: scenarioNames(work.plan)[scenarioPlace(work.plan, scenario)] } : request;
  const hint = isRun
    ? "Runs this scenario once, on this server."
    : "Runs the campaign on this server, and seals its evidence.";
  return {
    curl: { text: curl(url, body), hint },
    Python: { text: python(url, body, isRun ? "metrics" : "verdict"), hint },
    "Command line": { text: commandLine(request, yaml), hint: "Runs the campaign. Paste it in the project folder." },
  };
}

export function CallDialog() {
  const [tab, setTab] = useState<(typeof TABS)[number]>("curl");
  const [outcome, setOutcome] = useState<{ tab: string; text: string }>();
  const { value, error } = useLoad(calls);
  const copy = () =>
    navigator.clipboard.writeText(value?.[tab].text ?? "").then(
      () => setOutcome({ tab, text: "Copied." }),
      () => setOutcome({ tab, text: "The clipboard is not allowed here; select the text and copy it." }),
    );
  const footer = (
    <>
      <span class="muted first" role="status">
        {outcome?.tab === tab ? outcome.text : value?.[tab].hint}
      </span>
      <Button kind="primary" disabled={!value} onClick={() => void copy()}>
        Copy
      </Button>
    </>
  );
  return (
    <Dialog title="Copy as API call" footer={footer}>
      <Tabs label="Language" tabs={TABS} chosen={tab} onChoose={setTab} />
      {value ? (
        <textarea class="code tall" aria-label="Call" readOnly wrap="off" value={value[tab].text} />
      ) : (
        <Pending error={error} />
      )}
    </Dialog>
  );
}
