import { useCallback } from "preact/hooks";
import { api } from "../api/client";
import { Pending } from "../parts/Pending";
import { useLoad } from "../parts/useLoad";

/** The HTML report, in a frame that can run no script and reach nothing of the studio's. */
export function Report({ id }: { id: string }) {
  const { value, error } = useLoad(useCallback(() => api.report(id, "report.html"), [id]));
  return value ? <iframe class="card report" title="Report" sandbox="" srcdoc={value} /> : <Pending error={error} />;
}
