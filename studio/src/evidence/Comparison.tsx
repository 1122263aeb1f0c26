import { useState } from "preact/hooks";
import type { Listed } from "../api/types";
import { Labelled } from "../fields/Labelled";
import { Select } from "../fields/Select";
import { moment } from "../format";
import { Empty } from "../parts/Empty";
import { Differences } from "./Differences";

/** Compares a campaign with another: at first, with the one of the same name before it. */
export function Comparison({ id, all }: { id: string; all: Listed[] }) {
  const place = all.findIndex((each) => each.id === id);
  const others = [...all.slice(place + 1), ...all.slice(0, place)].filter(({ verdict }) => verdict);
  const [before, setBefore] = useState((others.find(({ name }) => name === all[place]?.name) ?? others[0])?.id);
  if (!before) return <Empty title="Nothing to compare with">Run another campaign, and see here what changed.</Empty>;
  const options = others.map((each) => [each.id, `${each.name} · ${moment(each.started)}`] as const);
  return (
    <>
      <div class="row">
        <Labelled text="Changes since">
          <Select label="Changes since" value={before} options={options} onChange={setBefore} />
        </Labelled>
      </div>
      <Differences before={before} after={id} />
    </>
  );
}
