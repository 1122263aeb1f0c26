import { useState } from "preact/hooks";
import { api } from "../api/client";
import { Alert } from "../parts/Alert";
import { Button } from "../parts/Button";
import { Dialog } from "../parts/Dialog";
import { Pending } from "../parts/Pending";
import { useLoad } from "../parts/useLoad";
import { lostComments, yamlOf } from "../plan/writing";
import { asPlan } from "../state/documents";
import { rewritePlan } from "../state/editing";
import { get, set } from "../state/store";

async function present() {
  const { work } = get();
  const written = await yamlOf(work);
  return { ...written, dropsComments: !written.isVerbatim && lostComments(work, written).length > 0 };
}

/** The whole plan as text, for the keys that have no field. */
export function YamlDialog() {
  const written = useLoad(present);
  const [typed, setTyped] = useState<string>();
  const [error, setError] = useState<string>();
  const apply = async () => {
    try {
      if (typed !== undefined) rewritePlan(asPlan(await api.parse(typed)), typed);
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
      {written.value?.dropsComments && (
        <p class="hint">The plan was changed in its forms, so this text lacks your comments. Undo brings them back.</p>
      )}
      {written.value === undefined ? (
        <Pending error={written.error} />
      ) : (
        <textarea
          class="code tall"
          aria-label="YAML"
          wrap="off"
          spellcheck={false}
          value={typed ?? written.value.yaml}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      )}
    </Dialog>
  );
}
