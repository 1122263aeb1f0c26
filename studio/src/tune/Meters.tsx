import type { RunView } from "../api/types";
import { wiringOf } from "../charts/wiring";
import { figure } from "../format";
import { typeOf } from "../plan/loop";
import { metricUnit, signalUnit } from "../plan/units";
import { useStore } from "../state/store";

const OF_ERROR = ["measurement", "setpoint"] as const;

/** Each metric, its name, the signal whose unit it has if it has none of its own, and the signals that it needs. */
const METERS = [
  ["rise_time_s", "Rise time", "", OF_ERROR],
  ["overshoot_pct", "Overshoot", "", OF_ERROR],
  ["settling_time_s", "Settling time", "", OF_ERROR],
  ["steady_state_error", "Steady error", "measurement", OF_ERROR],
  ["final", "Final value", "measurement", ["measurement"]],
  ["peak_command", "Peak command", "command", ["command"]],
] as const;

export function Meters({ run }: { run: RunView | null }) {
  const { work, catalog, pinned, preview, checked } = useStore();
  // The last trace outlasts a mistake in the plan, so the meters stay in place as one types.
  const traced = preview.value?.signals.map(({ name }) => name) ?? [];
  const signals = traced.length ? traced : checked?.outline?.signals;
  const shown = METERS.filter(([, , , needs]) => needs.every((name) => signals?.includes(name) ?? true));
  if (!shown.length) return null;
  const aliases = run?.circuit ? wiringOf(run.circuit).aliases : undefined;
  return (
    <dl class="meters" aria-label="Metrics">
      {shown.map(([metric, name, signal]) => {
        const value = run?.metrics[metric];
        // A step that was measured has an overshoot; if it has no such time, that time never came.
        const isNever = value == null && metric.endsWith("_s") && run?.metrics.overshoot_pct != null;
        const unit =
          metricUnit(metric) || signalUnit(work.plan.units, typeOf(work.plan.plant), aliases?.get(signal) ?? signal);
        return (
          <div key={metric} title={catalog.metrics[metric]} data-metric={metric}>
            <dt>{name}</dt>
            <dd>
              {isNever ? "never" : figure(value)}
              {value != null && <small>{unit}</small>}
            </dd>
            {pinned && <dd class="was">pinned {figure(pinned.metrics[metric])}</dd>}
          </div>
        );
      })}
    </dl>
  );
}
