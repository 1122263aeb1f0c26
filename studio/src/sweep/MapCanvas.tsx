import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { PassMap } from "../api/types";
import { count, counted, figure, percent } from "../format";
import { paintMap, type Ramp, rampsFor, sizeOf, widestMargin } from "./paintMap";

interface Props {
  map: PassMap;
  holds: boolean;
  chosen: number | undefined;
  onChoose: (cell: number) => void;
}

const STEPS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1],
};

/** Up to five of an axis's values, each with where its cell's middle lies. */
function ticks(values: (number | null)[]) {
  const last = values.length - 1;
  const places = [...new Set([0, 0.25, 0.5, 0.75, 1].map((share) => Math.round(share * last)))];
  return places.map((i) => ({ text: figure(values[i], 3), at: `${(100 * (i + 0.5)) / values.length}%` }));
}

const gradient = (colours: Ramp) => `linear-gradient(90deg, ${colours.map((each) => `rgb(${each.join()})`).join()})`;

export function MapCanvas({ map, holds, chosen, onChoose }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [pointed, setPointed] = useState<number>();
  const [{ columns, rows }, ramps] = [sizeOf(map), rampsFor(holds)];
  useLayoutEffect(() => {
    const element = canvas.current;
    if (!element) return undefined;
    const observer = new ResizeObserver(() => paintMap(element, map, ramps));
    observer.observe(element);
    return () => observer.disconnect();
  }, [map, ramps]);

  const within = (value: number, size: number) => Math.max(0, Math.min(size - 1, Math.floor(value)));
  const cellAt = (column: number, row: number) => within(row, rows) * columns + within(column, columns);
  const cellUnder = ({ offsetX, offsetY, currentTarget }: MouseEvent) => {
    const { clientWidth, clientHeight } = currentTarget as HTMLElement;
    return cellAt((offsetX / clientWidth) * columns, (1 - offsetY / clientHeight) * rows);
  };
  const cell = pointed ?? chosen;
  const onKeyDown = (event: KeyboardEvent) => {
    const [from, step, stride] = [cell ?? cellAt(columns / 2, rows / 2), STEPS[event.key], event.shiftKey ? 10 : 1];
    if (step) setPointed(cellAt((from % columns) + step[0] * stride, Math.floor(from / columns) + step[1] * stride));
    else if (event.key === "Enter" || event.key === " ") onChoose(from);
    else return;
    event.preventDefault();
  };
  const place = (at: number) => ({
    left: `${(100 * ((at % columns) + 0.5)) / columns}%`,
    bottom: `${(100 * (Math.floor(at / columns) + 0.5)) / rows}%`,
  });
  const describe = (at: number) => {
    const margin = map.margin[at];
    return [
      `${map.x.path} ${figure(map.x.values[at % columns])}`,
      map.y && `${map.y.path} ${figure(map.y.values[Math.floor(at / columns)])}`,
      margin == null ? "no margin" : `margin ${figure(100 * margin, 3)} %`,
      `${percent(map.passed[at] ?? 0)} of checks ${holds ? "pass" : "passed"}`,
    ]
      .filter(Boolean)
      .join(" · ");
  };
  const passing = map.passed.filter((share) => share === 1).length;
  const overview = `${count(passing)} of ${counted(columns * rows, "cell")} ${holds ? "pass" : "passed"}. Click one to replay its worst run.`;
  return (
    <div class="map">
      <p class="readout clipped" aria-live="polite">
        {cell === undefined ? overview : describe(cell)}
      </p>
      <span class="y-name">{map.y?.path}</span>
      <div class="y-ticks">
        {ticks(map.y?.values ?? []).map(
          ({ text, at }) =>
            map.y && (
              <span key={at} style={{ bottom: at }}>
                {text}
              </span>
            ),
        )}
      </div>
      <div class="cells">
        <canvas
          ref={canvas}
          role="application"
          aria-label="Pass map cells"
          tabIndex={0}
          onMouseMove={(event) => setPointed(cellUnder(event))}
          onMouseLeave={() => setPointed(undefined)}
          onClick={(event) => onChoose(cellUnder(event))}
          onKeyDown={onKeyDown}
        />
        {pointed !== undefined && <i class="ring faint" style={place(pointed)} />}
        {chosen !== undefined && <i class="ring" style={place(chosen)} />}
      </div>
      <div class="x-ticks">
        {ticks(map.x.values).map(({ text, at }) => (
          <span key={at} style={{ left: at }}>
            {text}
          </span>
        ))}
      </div>
      <span class="x-name">{map.x.path}</span>
      <div class="scale" title="The worst margin, as a share of its bound. A time that never came has none.">
        Margin −100 %<i class="hatched" style={{ background: gradient([ramps.fail[1], ramps.fail[0]]) }} />0
        <i style={{ background: gradient(ramps.pass) }} />+{figure(100 * widestMargin(map), 2)} %
        <i class="hatched swatch" style={{ background: gradient(ramps.other) }} />
        none
      </div>
    </div>
  );
}
