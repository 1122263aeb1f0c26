import { useCallback, useState } from "preact/hooks";
import { api } from "../api/client";
import { Alert } from "../parts/Alert";
import { Button } from "../parts/Button";
import { Dialog } from "../parts/Dialog";
import { Pending } from "../parts/Pending";
import { useLoad } from "../parts/useLoad";
import { asPlan } from "../state/documents";
import { replacePlan } from "../state/editing";
import { set, useStore } from "../state/store";

/** The whole plan as text, for the keys that have no field. */
export function YamlDialog() {
  const { plan } = useStore().work;
  const dumped = useLoad(useCallback(() => api.dump(plan), [plan]));
  const [typed, setTyped] = useState<string>();
  const [error, setError] = useState<string>();
  const apply = async () => {
    try {
      if (typed !== undefined) replacePlan(asPlan(await api.parse(typed)));
      set({ dialog: null });
    } catch (why) {
      // Here the line and column do refer to text on the screen.
      setError((why as Error).message);
    }
  };
  const footer = (
    <Button kind="primary" disabled={typed === undefined} onClick={() => void apply()}>
      Apply
    </Button>
  );
  return (
    <Dialog title="The plan as YAML" footer={footer} holdsWork={typed !== undefined}>
      <Alert text={error} />
      {dumped.value === undefined ? (
        <Pending error={dumped.error} />
      ) : (
        <textarea
          class="code tall"
          aria-label="YAML"
          wrap="off"
          spellcheck={false}
          value={typed ?? dumped.value}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      )}
    </Dialog>
  );
}
