import type { RunView } from "../api/types";
import { figure } from "../format";
import { typeOf } from "../plan/loop";
import { metricUnit, unitOf } from "../plan/units";
import { useStore } from "../state/store";

/** Each metric, its name, and the signal whose unit it has if it has none of its own. */
const METERS = [
  ["rise_time_s", "Rise time", ""],
  ["overshoot_pct", "Overshoot", ""],
  ["settling_time_s", "Settling time", ""],
  ["steady_state_error", "Steady error", "measurement"],
  ["final", "Final value", "measurement"],
  ["peak_command", "Peak command", "command"],
] as const;

export function Meters({ run }: { run: RunView | null }) {
  const { work, catalog, pinned } = useStore();
  return (
    <dl class="meters" aria-label="Metrics">
      {METERS.map(([metric, name, signal]) => {
        const value = run?.metrics[metric];
        // A step that was measured has an overshoot; if it has no such time, that time never came.
        const isNever = value == null && metric.endsWith("_s") && run?.metrics.overshoot_pct != null;
        const unit = metricUnit(metric) || unitOf(typeOf(work.plan.plant), signal);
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
