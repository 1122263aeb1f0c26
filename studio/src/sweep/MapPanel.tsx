import { useCallback, useState } from "preact/hooks";
import { api } from "../api/client";
import type { Evidence, PassMap, RunView } from "../api/types";
import { Select } from "../fields/Select";
import { Card } from "../parts/Card";
import { Empty } from "../parts/Empty";
import { Pending } from "../parts/Pending";
import { useLoad } from "../parts/useLoad";
import { RunPanel } from "../results/RunPanel";
import { sendToTune } from "../state/editing";
import { MapCanvas } from "./MapCanvas";
import { sizeOf } from "./paintMap";

/** A run's design. Where a path has a tolerance too, the run has a unit's value of it and the map has the design's. */
function designOf({ campaign }: Evidence, map: PassMap, cell: number, run: RunView): [string, number][] {
  const { columns } = sizeOf(map);
  const onAxis = new Map([
    [map.x.path, map.x.values[cell % columns]],
    [map.y?.path, map.y?.values[Math.floor(cell / columns)]],
  ]);
  return campaign.outline.paths.flatMap(({ path, steps, tolerance }) => {
    const value = tolerance ? onAxis.get(path) : run.parameters.find(([own]) => own === path)?.[1];
    return steps > 0 && value != null ? [[path, Number(value.toPrecision(12))] as [string, number]] : [];
  });
}

/** The pass map, and beside it the run of the cell that was clicked. */
export function MapPanel({ evidence, holds, canSend }: { evidence: Evidence; holds: boolean; canSend?: boolean }) {
  const {
    id,
    campaign: { outline },
  } = evidence;
  const paths = outline.paths.filter(({ steps }) => steps > 0).map(({ path }) => path);
  const [choice, setChoice] = useState({ x: paths[0] ?? "", y: paths[1] ?? "", requirement: "" });
  const [cell, setCell] = useState<number>();
  const { value: map, error } = useLoad(useCallback(() => api.map(id, choice), [id, choice]));
  const run = cell === undefined ? undefined : map?.run[cell];

  const chooseAxis = (axis: "x" | "y", other: "x" | "y") => (path: string) => {
    setCell(undefined);
    setChoice({ ...choice, [axis]: path, ...(choice[other] === path && { [other]: choice[axis] }) });
  };
  const tools = (
    <>
      {paths.length > 2 && <Select label="Across" value={choice.x} options={paths} onChange={chooseAxis("x", "y")} />}
      {paths.length > 2 && <Select label="Up" value={choice.y} options={paths} onChange={chooseAxis("y", "x")} />}
      <Select
        label="Requirement"
        value={choice.requirement}
        options={[["", "All requirements"], ...outline.requirements.map((each) => each.id)]}
        onChange={(requirement) => setChoice({ ...choice, requirement })}
      />
    </>
  );
  return (
    <div class="map-panel">
      <Card title="Pass map" tools={tools}>
        {map ? <MapCanvas map={map} holds={holds} chosen={cell} onChoose={setCell} /> : <Pending error={error} />}
      </Card>
      {map && cell !== undefined && run !== undefined ? (
        <RunPanel
          {...{ evidence, run, holds }}
          requirement={choice.requirement}
          onClose={() => setCell(undefined)}
          onSend={canSend ? (view) => sendToTune(designOf(evidence, map, cell, view), view.scenario) : undefined}
        />
      ) : (
        <div class="card vacant">
          <Empty title="Click a cell">
            Its worst run is replayed here{canSend && ", and its gains can be sent to Tune"}.
          </Empty>
        </div>
      )}
    </div>
  );
}
