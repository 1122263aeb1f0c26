import { useEffect, useState } from "preact/hooks";
import { api, explain } from "../api/client";
import { moment } from "../format";
import { Alert } from "../parts/Alert";
import { Button } from "../parts/Button";
import { Dialog } from "../parts/Dialog";
import { Pending } from "../parts/Pending";
import { useLoad } from "../parts/useLoad";
import { text } from "../plan/json";
import { NEW_PLAN } from "../plan/templates";
import { platform } from "../platform";
import { importPlan, open, openExample, openPath, refreshFiles, unsaved } from "../state/documents";
import { saveDraft } from "../state/draft";
import { useStore } from "../state/store";

export function OpenDialog() {
  const { files, shelf, campaign } = useStore();
  const examples = useLoad(api.examples);
  const [error, setError] = useState<string>();
  const attempt = (action: Promise<unknown>) => void action.catch((why: unknown) => setError(explain(why)));
  useEffect(() => attempt(refreshFiles()), []);
  const { openProject } = platform;
  const footer = (
    <>
      {openProject && (
        <Button
          icon="folder"
          disabled={campaign.status === "running"}
          onClick={() => attempt(saveDraft().then(() => openProject(files.folder)))}
        >
          Another project folder…
        </Button>
      )}
      <Button onClick={() => attempt(importPlan())}>Import YAML…</Button>
      <Button icon="plus" onClick={() => open(unsaved(NEW_PLAN))}>
        New plan
      </Button>
    </>
  );
  return (
    <Dialog title="Open a plan" footer={footer}>
      <Alert text={error} />
      <h3 title={files.folder}>In the project folder</h3>
      <div class="choices">
        {files.plans.map((path) => (
          <button key={path} type="button" onClick={() => attempt(openPath(path))}>
            {path}
          </button>
        ))}
      </div>
      {!files.plans.length && <p class="hint">No plans yet. Start from an example, and export it there.</p>}
      {shelf.length > 0 && <h3>Your earlier edits</h3>}
      <div class="choices">
        {shelf.map(({ work, left }) => (
          <button key={left} type="button" onClick={() => open(work)}>
            <b>{text(work.plan.name) || "Unnamed plan"}</b>
            <span class="muted">left {moment(left)}</span>
          </button>
        ))}
      </div>
      <h3>Examples</h3>
      {!examples.value && <Pending error={examples.error} />}
      <div class="choices">
        {examples.value?.map((example) => (
          <button
            key={example.name}
            type="button"
            title={text(example.plan.description)}
            onClick={() => attempt(openExample(example))}
          >
            <b>{text(example.plan.name)}</b>
            <span class="muted">{example.name}</span>
          </button>
        ))}
      </div>
    </Dialog>
  );
}
