import { useState } from "preact/hooks";
import type { Evidence } from "../api/types";
import { Button } from "../parts/Button";
import { holdsCode } from "../plan/loop";
import { open, unsaved } from "../state/documents";
import { useStore } from "../state/store";

/** Tune runs whatever is opened, so a plan that brings code takes a second, informed click. */
export function OpenPlan({ evidence: { plan, path } }: { evidence: Evidence }) {
  const { catalog } = useStore();
  const [isWarned, setWarned] = useState(false);
  const press = () => (holdsCode(plan, catalog) && !isWarned ? setWarned(true) : open(unsaved(plan, path)));
  return (
    <Button kind={isWarned ? "primary" : undefined} onClick={press}>
      {isWarned ? "Open it, and run its code" : "Open its plan"}
    </Button>
  );
}
