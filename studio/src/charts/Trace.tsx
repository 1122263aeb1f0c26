import { useMemo, useState } from "preact/hooks";
import type { Check, RunView } from "../api/types";
import { Button } from "../parts/Button";
import type { Value } from "../plan/json";
import { signalUnit } from "../plan/units";
import { figureOf, lanesOf } from "./lanes";
import { PlotStack } from "./PlotStack";
import { singleLoop, wiringOf } from "./wiring";

const FIRST_SHOWN = 3;

interface Props {
  run: RunView;
  /** The plant's type, which gives signals their units. */
  plant: string;
  /** The plan's own, by signal. */
  units: Value;
  /** The checks whose limits are drawn. */
  checks: Check[];
  pinned?: RunView | null;
  /** How long the run will be, if it is not over. */
  duration?: number;
}

/** A run's signals over time. */
export function Trace({ run, plant, units, checks, pinned, duration }: Props) {
  const [chosen, setChosen] = useState(new Map<string, boolean>());
  const { lanes, figures } = useMemo(() => {
    const wiring = run.circuit ? wiringOf(run.circuit) : singleLoop(run);
    const lanes = lanesOf(run, wiring, checks).map((lane, i) => ({
      ...lane,
      shown: chosen.get(lane.signal) ?? i < FIRST_SHOWN,
    }));
    return {
      lanes,
      figures: lanes
        .filter(({ shown }) => shown)
        .map((lane) => ({
          ...figureOf(lane, run, wiring, checks, pinned),
          unit: signalUnit(units, plant, lane.signal),
        })),
    };
  }, [run, plant, units, checks, pinned, chosen]);
  const [start = 0, end = 0] = [run.t[0], duration ?? run.t.at(-1)];
  return (
    <div class="trace">
      <PlotStack
        label="Response"
        figures={figures}
        lead={figures.length > 2 ? 1.5 : 2.2}
        axis={{ name: "t", unit: "s", range: [start, end > start ? end : start + 1] }}
      />
      {lanes.length > 2 && (
        <div class="chips" role="group" aria-label="Signals">
          {lanes.map(({ signal, shown }) => (
            <Button key={signal} pressed={shown} onClick={() => setChosen(new Map(chosen).set(signal, !shown))}>
              {signal}
            </Button>
          ))}
        </div>
      )}
    </div>
  );
}
