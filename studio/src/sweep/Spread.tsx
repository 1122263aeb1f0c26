import type { RequirementOutline, RequirementSummary } from "../api/types";
import { bound, count, figure, measured } from "../format";
import { Badge } from "../parts/Badge";
import { Card } from "../parts/Card";
import { Histogram } from "./Histogram";
import { YieldLine } from "./YieldLine";

interface Props {
  summary: RequirementSummary;
  rule: RequirementOutline;
  holds: boolean;
  onShowRun: (run: number) => void;
}

/** One requirement over a sweep: its histogram, its yield, and which tolerances use up its margin. */
export function Spread({
  summary: { id, verdict, checks, worst, histogram, sensitivity, ...summary },
  rule,
  holds,
  onShowRun,
}: Props) {
  return (
    <Card title={id} tools={<Badge verdict={holds ? verdict : null} />}>
      <div class="spread">
        <code class="muted clipped" title={rule.description}>
          {rule.metric} {bound(rule.bound)}
        </code>
        {histogram && <Histogram bins={histogram} rule={rule} />}
        <p class="counts">
          <span>
            {count(checks.passed)} of {count(checks.total)} checks passed
          </span>
          {worst && (
            <button type="button" class="link" onClick={() => onShowRun(worst.run)}>
              worst {measured(worst, rule)}
            </button>
          )}
        </p>
        <YieldLine name="Yield" found={summary.yield} />
        {sensitivity.length > 0 && <h4>What spreads its margin</h4>}
        {sensitivity.length > 0 && (
          <ol
            class="ranking"
            aria-label={`Sensitivity of ${id}`}
            title="Each tolerance's share of the spread of the margin"
          >
            {sensitivity.map(({ path, share }) => (
              <li key={path}>
                <span class="clipped">{path}</span>
                <i style={{ width: `${100 * share}%` }} />
                <span class="right">{figure(Math.round(100 * share))} %</span>
              </li>
            ))}
          </ol>
        )}
      </div>
    </Card>
  );
}
