import { useId, useState } from "preact/hooks";
import { Button } from "../parts/Button";
import type { Figure, Range } from "./figure";
import type { Axis } from "./options";
import { Plot } from "./Plot";

interface Props {
  label: string;
  figures: Figure[];
  axis: Axis;
  /** How much taller the first is than the others. */
  lead?: number;
}

/** How far each key moves the two ends of the range, as shares of its width. */
const KEYS: Record<string, Range> = {
  "+": [0.2, -0.2],
  "=": [0.2, -0.2],
  "-": [-1 / 3, 1 / 3],
  ArrowLeft: [-0.2, -0.2],
  ArrowRight: [0.2, 0.2],
};

/** Plots above each other, with one axis of x, one cursor and one zoom. */
export function PlotStack({ label, figures, axis, lead = 1 }: Props) {
  const group = useId();
  const [wanted, setZoom] = useState<Range | null>(null);
  const [start, end] = axis.range;
  const within = ([from, to]: Range): Range => [Math.max(from, start), Math.min(to, end)];
  const zoom = wanted && within(wanted)[1] - within(wanted)[0] > (end - start) * 1e-6 ? within(wanted) : null;
  const range = zoom ?? axis.range;

  const onKeyDown = (event: KeyboardEvent) => {
    const move = KEYS[event.key];
    if (event.ctrlKey || event.metaKey) return;
    if (event.key === "0" || event.key === "Escape") setZoom(null);
    if (!move) return;
    event.preventDefault();
    const at = (share: number) =>
      axis.log ? range[0] * (range[1] / range[0]) ** share : range[0] + (range[1] - range[0]) * share;
    setZoom([at(move[0]), at(1 + move[1])]);
  };
  return (
    <div
      class="plots"
      role="figure"
      aria-label={label}
      tabIndex={0}
      onKeyDown={onKeyDown}
      onDblClick={() => setZoom(null)}
    >
      {figures.map((figure, i) => (
        <Plot
          key={i}
          figure={figure}
          axis={{ ...axis, range }}
          ruled={i === figures.length - 1}
          group={group}
          weight={i === 0 ? lead : 1}
          onZoom={setZoom}
        />
      ))}
      {zoom && <Button onClick={() => setZoom(null)}>Reset zoom</Button>}
    </div>
  );
}
