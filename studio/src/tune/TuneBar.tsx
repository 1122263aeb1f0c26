import type { RunView } from "../api/types";
import { Duration } from "../fields/Duration";
import { Field } from "../fields/Field";
import { Labelled } from "../fields/Labelled";
import { Select } from "../fields/Select";
import { Button } from "../parts/Button";
import { codecs } from "../plan/codecs";
import { entries, getIn, items } from "../plan/json";
import { hasSequence, scenarioNames, scenarioPlace, takesSetpoint } from "../plan/loop";
import { tell } from "../state/notice";
import { awaitsConnection, drivesBoard, rerun, stopPreview } from "../state/preview";
import { set, useStore } from "../state/store";

export function TuneBar({ run }: { run: RunView | null }) {
  const state = useStore();
  const { work, envelope, realtime, showBode, pinned, running, live } = state;
  const { plan } = work;
  const [names, place] = [scenarioNames(plan), scenarioPlace(plan, state.scenario)];
  const toggleEnvelope = () => {
    if (envelope || entries(getIn(plan, ["sweep", "tolerances"])).length) set({ envelope: !envelope });
    else tell("An envelope needs tolerances. Add one in Sweep.");
  };
  const canRepeat = (realtime || drivesBoard(state) || live !== null) && !awaitsConnection(state);
  return (
    <div class="toolbar">
      {items(plan.scenarios).length > 0 && (
        <div class="row scenario">
          <Select
            label="Scenario"
            value={names[place] ?? ""}
            options={names}
            onChange={(scenario) => set({ scenario })}
          />
          {takesSetpoint(plan, place) && (
            <Labelled text="to">
              <Field at={["scenarios", place, "setpoint"]} label="Setpoint" codec={codecs.any} placeholder="setpoint" />
            </Labelled>
          )}
          <Labelled text={hasSequence(getIn(plan, ["scenarios", place])) ? "for at most" : "for"}>
            <Duration at={["scenarios", place]} />
          </Labelled>
        </div>
      )}
      <div class="row">
        <div class="joined">
          <Button
            pressed={pinned !== null}
            disabled={!pinned && !run}
            title="Keep this trace to compare with"
            onClick={() => set({ pinned: pinned ? null : run })}
          >
            Pin
          </Button>
          <Button pressed={envelope} title="Shade what the tolerances' corners reach" onClick={toggleEnvelope}>
            Envelope
          </Button>
          <Button
            pressed={showBode}
            title="The open loop, and its margins"
            onClick={() => set({ showBode: !showBode })}
          >
            Bode
          </Button>
          <Button pressed={realtime} title="Pace the run by the clock" onClick={() => set({ realtime: !realtime })}>
            Real time
          </Button>
        </div>
        {running && <Button icon="stop" title="Stop" onClick={stopPreview} />}
        {!running && canRepeat && <Button icon="play" title="Run again" onClick={rerun} />}
        <Button icon="target" onClick={() => set({ dialog: "tune" })}>
          Auto-tune
        </Button>
      </div>
    </div>
  );
}
