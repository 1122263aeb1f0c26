import { Labelled } from "../fields/Labelled";
import { Select } from "../fields/Select";
import { getIn, type Path, text } from "../plan/json";
import { relativeTo } from "../plan/request";
import { edit } from "../state/editing";
import { useStore } from "../state/store";

/** One of the project's files that end in `ending`. */
export function FileChoice({ at, ending }: { at: Path; ending: string }) {
  const { work, files } = useStore();
  const found = files.sources.filter((path) => path.endsWith(ending)).map((path) => relativeTo(work.folder, path));
  return (
    <>
      <Labelled text="File" at={at}>
        <Select label="File" value={text(getIn(work.plan, at))} options={found} onChange={(path) => edit(at, path)} />
      </Labelled>
      {!found.length && <p class="hint">Put the {ending} file in the project folder, and it will be listed here.</p>}
    </>
  );
}
