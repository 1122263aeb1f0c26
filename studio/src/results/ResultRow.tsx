import type { ComponentChildren } from "preact";
import type { Counts, RequirementOutline, Verdict, Worst } from "../api/types";
import { count, measured } from "../format";
import { Badge } from "../parts/Badge";
import { Message } from "../parts/Message";

interface Props {
  /** The cells that say what was checked. */
  children: ComponentChildren;
  verdict: Verdict | null;
  checks: Counts;
  worst: Worst | null | undefined;
  rule: RequirementOutline | undefined;
  isChosen: boolean;
  onChoose: () => void;
}

export function ResultRow({ children, verdict, checks, worst, rule, isChosen, onChoose }: Props) {
  return (
    <>
      <tr class={isChosen ? "choosable chosen" : "choosable"} onClick={onChoose}>
        {children}
        <td class="right">{worst && measured(worst, rule)}</td>
        <td class="right">
          {count(checks.passed)} / {count(checks.total)}
        </td>
        <td>
          <Badge verdict={verdict} />
        </td>
      </tr>
      {verdict && verdict !== "PASS" && worst?.note && (
        <tr class="why">
          <td />
          <td colSpan={5}>
            <Message text={worst.note} />
          </td>
        </tr>
      )}
    </>
  );
}
