import { useCallback, useEffect, useMemo, useRef, useState } from "preact/hooks";
import { api, ApiError } from "../api/client";
import type { Evidence, RunView } from "../api/types";
import { Trace } from "../charts/Trace";
import { figure, fileName, measured } from "../format";
import { Alert } from "../parts/Alert";
import { Badge } from "../parts/Badge";
import { Button } from "../parts/Button";
import { Empty } from "../parts/Empty";
import { Pending } from "../parts/Pending";
import { useLoad } from "../parts/useLoad";
import { saveFile } from "../state/documents";
import { attempt } from "../state/notice";
import { useStore } from "../state/store";

interface Props {
  evidence: Evidence;
  run: number;
  /** Whose limits to draw; if none is named, those of the requirements that did not pass. */
  requirement?: string;
  holds: boolean;
  onClose: () => void;
  onSend?: (run: RunView) => void;
}

/** One run of a campaign, stored or replayed. */
export function RunPanel({ evidence, run, requirement, holds, onClose, onSend }: Props) {
  const { id, campaign } = evidence;
  const last = useStore().campaign;
  // The code of the campaign that the user has just run is their own.
  const [mayRunCode, setMayRunCode] = useState(last.status === "done" && last.evidence.id === id);
  const { value, error } = useLoad(useCallback(() => api.run(id, run, mayRunCode), [id, run, mayRunCode]));
  const marked = useMemo(
    () => (value?.checks ?? []).filter((check) => (requirement ? check.id === requirement : check.verdict !== "PASS")),
    [value, requirement],
  );
  const panel = useRef<HTMLElement>(null);
  useEffect(() => panel.current?.scrollIntoView({ block: "nearest" }), [run, requirement]);

  const saveCsv = () =>
    attempt(saveFile(`${fileName(value?.scenario ?? "run")}.${run}.csv`, api.csv(id, run, mayRunCode)));
  const ruleOf = (check: string) => campaign.outline.requirements.find((each) => each.id === check);
  return (
    <section class="card run-panel" aria-label="Run" ref={panel}>
      <header>
        <h2 class="clipped">
          Run {run} <span class="muted">{value?.scenario}</span>
        </h2>
        {value && onSend && (
          <Button kind="primary" onClick={() => onSend(value)}>
            Send to Tune
          </Button>
        )}
        {value && (
          <Button icon="save" title="Every row and signal of this run" onClick={saveCsv}>
            CSV
          </Button>
        )}
        <Button kind="quiet" icon="cross" title="Close the run" onClick={onClose} />
      </header>
      {value ? (
        <>
          <div class="facts">
            {value.parameters.map(([path, number]) => (
              <span key={path}>
                <span class="muted">{path}</span> {figure(number)}
              </span>
            ))}
            {(requirement ? marked : value.checks).map((check) => (
              <span key={check.id} title={check.note ?? undefined}>
                <Badge verdict={holds ? check.verdict : null} /> {check.id}{" "}
                <span class="muted">{measured(check, ruleOf(check.id))}</span>
                {check.verdict === "FAIL" &&
                  check.t != null &&
                  requirement &&
                  `, ${value.status === "timeout" ? "timed out" : "broken"} at ${figure(check.t)} s`}
              </span>
            ))}
          </div>
          {value.status !== "ok" && <Alert text={value.note} />}
          {value.t.length > 0 && (
            <Trace run={value} plant={campaign.outline.plant} units={campaign.outline.units} checks={marked} />
          )}
        </>
      ) : error instanceof ApiError && error.status === 403 && !mayRunCode ? (
        <Empty
          title="This trace was not kept"
          action={<Button onClick={() => setMayRunCode(true)}>Run its code and replay</Button>}
        >
          Replaying it runs the C, Python or FMU code inside this evidence. Do so only if you trust where it came from.
        </Empty>
      ) : (
        <Pending error={error} />
      )}
    </section>
  );
}
