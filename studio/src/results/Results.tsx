import { Fragment } from "preact";
import { useState } from "preact/hooks";
import type { Evidence, Worst } from "../api/types";
import { bound } from "../format";
import { Alert } from "../parts/Alert";
import { Pager } from "../parts/Pager";
import { unmetFirst, usePage } from "../parts/usePage";
import { ResultRow } from "./ResultRow";
import { RunPanel } from "./RunPanel";

/** Of a requirement's scenarios, so many are listed when it is chosen, those that did not pass first. */
const MOST_SCENARIOS = 12;

/** Each requirement's verdict, and on a click the trace of its worst run. `holds` is false for a result in doubt. */
export function Results({ evidence, holds }: { evidence: Evidence; holds: boolean }) {
  const [chosen, setChosen] = useState<{ id: string; run: number } | null>(null);
  const { manifest, campaign } = evidence;
  const summaries = unmetFirst(manifest?.requirements ?? [], ({ verdict }) => verdict === "PASS");
  const page = usePage(summaries);
  if (!manifest) return null;
  return (
    <>
      {manifest.problems.slice(0, 3).map(({ run, scenario, note }) => (
        <Alert key={run} text={`Run ${run} (${scenario}): ${note}`} />
      ))}
      <section class={holds ? "card scrolls" : "card scrolls doubted"} aria-label="Results">
        <Pager page={page} label="results" names={summaries.map(({ id }) => id)} />
        <table class="table results">
          <thead>
            <tr>
              <th>Requirement</th>
              <th>Rule</th>
              <th>Worst in</th>
              <th class="right">Measured</th>
              <th class="right">Checks passed</th>
              <th>Verdict</th>
            </tr>
          </thead>
          <tbody>
            {page.rows.map(([{ id, verdict, checks, worst, scenarios }]) => {
              const rule = campaign.outline.requirements.find((each) => each.id === id);
              const choose = (run: Worst | null | undefined) => () => setChosen(run ? { id, run: run.run } : null);
              const isOpen = chosen?.id === id;
              const listed = isOpen && scenarios.length > 1 ? scenarios : [];
              return (
                <Fragment key={id}>
                  <ResultRow
                    {...{ checks, worst, rule }}
                    verdict={holds ? verdict : null}
                    isChosen={isOpen && !listed.length}
                    onChoose={choose(isOpen ? null : worst)}
                  >
                    <th>
                      <button type="button" class="link" aria-expanded={isOpen}>
                        {id}
                      </button>
                    </th>
                    <td>
                      <div class="words">
                        {rule?.description && <span>{rule.description}</span>}
                        <code class="muted">{rule && `${rule.metric} ${bound(rule.bound)}`}</code>
                      </div>
                    </td>
                    <td>{worst?.scenario}</td>
                  </ResultRow>
                  {listed
                    .toSorted((a, b) => Number(a.verdict === "PASS") - Number(b.verdict === "PASS"))
                    .slice(0, MOST_SCENARIOS)
                    .map((each) => (
                      <ResultRow
                        key={each.worst.run}
                        checks={each.checks}
                        worst={{ ...each.worst, note: null }}
                        rule={rule}
                        verdict={holds ? each.verdict : null}
                        isChosen={chosen?.run === each.worst.run}
                        onChoose={choose(each.worst)}
                      >
                        <td colSpan={2} />
                        <td>
                          <button type="button" class="link">
                            {each.worst.scenario}
                          </button>
                        </td>
                      </ResultRow>
                    ))}
                </Fragment>
              );
            })}
          </tbody>
        </table>
      </section>
      {chosen && (
        <RunPanel
          evidence={evidence}
          run={chosen.run}
          requirement={chosen.id}
          holds={holds}
          onClose={() => setChosen(null)}
        />
      )}
    </>
  );
}
