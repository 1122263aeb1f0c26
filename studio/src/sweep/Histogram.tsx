import type { Histogram as Bins, RequirementOutline } from "../api/types";
import { counted, figure, withUnit } from "../format";
import { isCondition, measuredUnit } from "../plan/units";

/** What a requirement measured over all runs. A bin that reaches past a bound is drawn as broken. */
export function Histogram({ bins, rule }: { bins: Bins; rule: RequirementOutline }) {
  const unit = measuredUnit(rule);

  const { min, max } = isCondition(rule.metric) ? { min: 0, max: null } : rule.bounds;
  const spread = bins.high - bins.low || Math.abs(bins.high) / 50 || 0.01;
  // A bound far away would squeeze the bins to nothing.
  const bounds = [min, max]
    .filter((each) => each != null)
    .filter((each) => each > bins.low - 3 * spread && each < bins.high + 3 * spread);
  const [low, high] = [Math.min(bins.low, ...bounds), Math.max(bins.low + spread, ...bounds)];
  const share = (value: number) => (100 * (value - low)) / (high - low);
  const [width, tallest] = [spread / bins.counts.length, Math.max(...bins.counts)];
  return (
    <figure class="histogram" aria-label={`Histogram of ${rule.id}`}>
      <div class="bars">
        {bins.counts.map((runs, i) => {
          const from = bins.low + i * width;
          const to = Math.min(from + width, bins.high);
          return (
            runs > 0 && (
              <i
                key={i}
                class={from < (min ?? -Infinity) || to > (max ?? Infinity) ? "broken" : ""}
                title={`${figure(from)} to ${withUnit(to, unit)}: ${counted(runs, "run")}`}
                style={{
                  left: `${share(from)}%`,
                  width: `${share(low + width)}%`,
                  height: `${(100 * runs) / tallest}%`,
                }}
              />
            )
          );
        })}
        {bounds.map((bound) => (
          <span key={bound} class={share(bound) > 50 ? "limit late" : "limit"} style={{ left: `${share(bound)}%` }}>
            <span>{withUnit(bound, unit)}</span>
          </span>
        ))}
      </div>
      <figcaption>
        <span>{withUnit(low, unit)}</span>
        {bins.infinite > 0 && <span>and {counted(bins.infinite, "run")} never</span>}
        <span>{withUnit(high, unit)}</span>
      </figcaption>
    </figure>
  );
}
