import { useMemo, useState } from "preact/hooks";
import { Trace } from "../charts/Trace";
import { Alert } from "../parts/Alert";
import { Button } from "../parts/Button";
import { Empty } from "../parts/Empty";
import { scenarioPlace, timingOf, typeOf } from "../plan/loop";
import { awaitsConnection, connect, isCurrent } from "../state/preview";
import { useStore } from "../state/store";
import { BodePlot } from "./BodePlot";
import { Checks } from "./Checks";
import { Meters } from "./Meters";
import { TuneBar } from "./TuneBar";

/** The limits of more failures than this would hide the trace. */
const MOST_MARKED = 3;

export function TuneView() {
  const state = useStore();
  const { preview, live, running, pinned, showBode } = state;
  const { plan } = state.work;
  const [chosen, setChosen] = useState<string | null>(null);
  const waits = awaitsConnection(state);
  const judged = isCurrent(preview, state) && !preview.error && !running && !live && !waits ? preview.value : null;
  const drawn = live ?? preview.value;
  const marked = useMemo(
    () =>
      (judged?.checks ?? [])
        .filter(({ id, verdict }) => (chosen ? id === chosen : verdict === "FAIL"))
        .slice(0, MOST_MARKED),
    [judged, chosen],
  );
  const duration = live ? timingOf(plan, scenarioPlace(plan, state.scenario)).duration : undefined;
  const trouble = running ? null : (preview.error ?? (judged?.status === "ok" ? null : judged?.note));
  return (
    <main class="tune" data-revision={judged ? preview.revision : undefined}>
      <TuneBar run={judged} />
      <div class="stage card">
        {waits ? (
          <Empty
            title="This plan drives a board"
            action={
              <Button kind="primary" icon="play" onClick={connect}>
                Connect and run
              </Button>
            }
          >
            Once connected, each change to the plan runs the scenario on it again.
          </Empty>
        ) : (
          <>
            <div class={judged || live ? "response" : "response faded"}>
              {drawn && drawn.t.length > 0 && (
                <Trace
                  run={drawn}
                  plant={typeOf(plan.plant)}
                  units={plan.units}
                  checks={marked}
                  pinned={pinned}
                  duration={duration}
                />
              )}
              {live && <span class="tag">{running ? "Running" : "Stopped before its end"}</span>}
              {!drawn && !trouble && <p class="pending">Running…</p>}
            </div>
            {showBode && <BodePlot />}
            <Alert text={trouble} />
          </>
        )}
      </div>
      <Meters run={judged} />
      <Checks run={judged} chosen={chosen} onChoose={setChosen} />
    </main>
  );
}
