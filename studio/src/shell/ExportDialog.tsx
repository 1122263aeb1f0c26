import { counted } from "../format";
import { Button } from "../parts/Button";
import { Dialog } from "../parts/Dialog";
import { finishExport } from "../state/exporting";
import { attempt } from "../state/notice";
import { set, useStore } from "../state/store";

/** Tells which comments an export leaves out, before it can replace the file that has them. */
export function ExportDialog() {
  const { pendingExport } = useStore();
  if (!pendingExport) return null;
  const { lost } = pendingExport;
  const close = () => set({ dialog: null, pendingExport: null });
  const proceed = () => {
    close();
    attempt(finishExport(pendingExport));
  };
  const footer = (
    <>
      <Button onClick={close}>Cancel</Button>
      <Button kind="primary" onClick={proceed}>
        Export without them
      </Button>
    </>
  );
  return (
    <Dialog title="Comments will be left out" footer={footer}>
      <p>
        The export has every key of the plan, but leaves out {counted(lost.length, "comment")}. To keep them, save it
        under another name than the original's.
      </p>
      <textarea class="code" aria-label="Comments" rows={8} readOnly wrap="off" value={lost.join("\n")} />
    </Dialog>
  );
}
