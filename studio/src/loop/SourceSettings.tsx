import { Check } from "../fields/Check";
import { Problems } from "../fields/Problems";
import { getIn, items, text } from "../plan/json";
import type { Device } from "../plan/loop";
import { relativeTo } from "../plan/request";
import { edit } from "../state/editing";
import { useStore } from "../state/store";

/** Which of the project's C files make up the controller. */
export function SourceSettings({ device: { at, spec } }: { device: Device }) {
  const { work, files } = useStore();
  const chosen = items(getIn(spec, ["sources"])).map(text);
  const found = files.sources.filter((path) => path.endsWith(".c")).map((path) => relativeTo(work.folder, path));
  const all = [...new Set([...found, ...chosen])];
  const choose = (path: string, isWanted: boolean) =>
    edit([...at, "sources"], isWanted ? [...chosen, path] : chosen.filter((each) => each !== path));
  return (
    <>
      <div class="sources" role="group" aria-label="C files">
        {all.map((path) => (
          <Check key={path} label={path} checked={chosen.includes(path)} onChange={(is) => choose(path, is)} />
        ))}
      </div>
      {!all.length && (
        <p class="hint">The project folder has no C files. Add yours, or open the firmware_pid example.</p>
      )}
      <Problems at={[...at, "sources"]} />
    </>
  );
}
