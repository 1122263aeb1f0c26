import type { RunView } from "../api/types";
import { bound, measured } from "../format";
import { Badge } from "../parts/Badge";
import { Button } from "../parts/Button";
import { Message } from "../parts/Message";
import { Pager } from "../parts/Pager";
import { unmetFirst, usePage } from "../parts/usePage";
import { getIn, items, text } from "../plan/json";
import { set, useStore } from "../state/store";

interface Props {
  /** Null unless it is a finished run of the plan as it stands. */
  run: RunView | null;
  chosen: string | null;
  onChoose: (id: string | null) => void;
}

/** Each requirement's verdict on the run in the chart. */
export function Checks({ run, chosen, onChoose }: Props) {
  const { work, checked } = useStore();
  const checks = new Map(run?.checks.map((check) => [check.id, check]));
  const requirements = unmetFirst(
    items(work.plan.requirements).map((each) => ({
      id: text(getIn(each, ["id"])).trim(),
      description: text(getIn(each, ["description"])),
    })),
    ({ id }) => (checks.get(id)?.verdict ?? "PASS") === "PASS",
  );
  const page = usePage(requirements);
  const unmet = run?.checks.filter(({ verdict }) => verdict !== "PASS").length ?? 0;
  return (
    <section class="checks" aria-label="Checks">
      <header>
        <h2>Requirements</h2>
        {unmet > 0 && <b>{unmet} not met</b>}
        <span class="muted clipped">on this one run, with nominal parts</span>
        <Button kind="quiet" onClick={() => set({ view: "Verify" })}>
          {requirements.length ? "Verify on every run" : "Add one in Verify"} →
        </Button>
      </header>
      <Pager page={page} label="checks" names={requirements.map(({ id }) => id)} />
      <div class="check-grid">
        {page.rows.map(([{ id, description }, i]) => {
          const rule = checked?.outline?.requirements.find((each) => each.id === id);
          const check = checks.get(id);
          // One run shows nothing of a yield, so a verdict here must not stand beside one.
          const words = rule && `${rule.metric} ${bound(rule.bound.replace(/, yield >= [^,]*$/, ""))}`;
          return (
            <button
              key={i}
              type="button"
              class="check-card"
              aria-pressed={chosen === id}
              title={[description, words, check?.note].filter(Boolean).join("\n")}
              onClick={() => onChoose(chosen === id ? null : id)}
            >
              <span class="line">
                <b class="clipped">{id}</b>
                <Badge verdict={check?.verdict} otherwise={run ? "other scenario" : "not judged"} />
              </span>
              <span class="line">
                <span class="muted clipped">{words ?? "\u00a0"}</span>
                <span class="value">{check && measured(check, rule)}</span>
              </span>
              {check?.note && check.verdict !== "FAIL" && check.verdict !== "PASS" && (
                <span class="note">
                  <Message text={check.note} />
                </span>
              )}
            </button>
          );
        })}
      </div>
    </section>
  );
}
