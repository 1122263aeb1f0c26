import type { Verdict } from "../api/types";
import { Icon, type IconName } from "./Icon";

const SHAPES: Partial<Record<Verdict, IconName>> = {
  PASS: "check",
  FAIL: "cross",
  INCONCLUSIVE: "query",
  ERROR: "warning",
};

interface Props {
  /** Null where there is none that holds now. */
  verdict: Verdict | null | undefined;
  /** What to say then. */
  otherwise?: string;
  large?: boolean;
}

/** A verdict by word, shape and colour. Nothing else in the studio writes one. */
export function Badge({ verdict, otherwise = "not judged", large }: Props) {
  return (
    <span class={large ? "badge stamp" : "badge"} data-verdict={verdict ?? "none"}>
      <Icon name={(verdict && SHAPES[verdict]) ?? "dash"} />
      {verdict ?? otherwise}
    </span>
  );
}
