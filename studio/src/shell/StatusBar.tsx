import { counted } from "../format";
import { Icon } from "../parts/Icon";
import { Message } from "../parts/Message";
import { hasLeftItsFile } from "../state/disk";
import { useStore } from "../state/store";

/** Lists every mistake, those in keys that have no field too. */
export function StatusBar() {
  const state = useStore();
  const { checked, work, files, campaign, view } = state;
  const problems = checked?.diagnostics ?? [];
  const project = files.folder.split(/[\\/]/).at(-1);
  return (
    <footer class="statusbar">
      {problems[0] && (
        <details>
          <summary>
            <Icon name="warning" />
            <b>{counted(problems.length, "problem")}</b>
            <span class="clipped">
              <Message text={problems[0].message} />
            </span>
          </summary>
          <ul class="card">
            {problems.map(({ path, message }, i) => (
              <li key={i}>
                <code class="muted">{path}</code> <Message text={message} />
              </li>
            ))}
          </ul>
        </details>
      )}
      {!problems.length && view === "Tune" && (
        <span class="clipped">Drag across the chart to zoom; double-click to see it all.</span>
      )}
      <span class="last" title={files.folder}>
        {campaign.status === "running" && "A campaign is running · "}
        {[project, work.file?.path].filter(Boolean).join(" / ")}
        {work.edited && " · edited"}
        {hasLeftItsFile(state) && <b> · changed on disk</b>}
      </span>
    </footer>
  );
}
