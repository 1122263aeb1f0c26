import { useMemo } from "preact/hooks";
import type { Bode } from "../api/types";
import type { Figure, Range, Values } from "../charts/figure";
import { PlotStack } from "../charts/PlotStack";
import { NOTHING, withUnit } from "../format";
import { Alert } from "../parts/Alert";
import { Message } from "../parts/Message";
import { isCurrent } from "../state/preview";
import { useStore } from "../state/store";

const MOST_CROSSOVERS = 3;
/** The plot begins at the decade where the gain falls to this: an integrator's lower decades show nothing more. */
const HIGHEST_GAIN_DB = 60;

function rangeOf({ frequency_hz, gain_db }: Bode): Range | undefined {
  const [first, last] = [frequency_hz[0], frequency_hz.at(-1)];
  if (!first || !last || first >= last) return undefined;
  const start = frequency_hz[gain_db.findIndex((gain) => gain <= HIGHEST_GAIN_DB)] ?? first;
  return [Math.max(first, 10 ** Math.floor(Math.log10(Math.min(start, last / 100)))), last];
}

function figuresOf({ frequency_hz: x, gain_db, phase_deg }: Bode): Figure[] {
  const crossovers = x
    .flatMap((low, i) => {
      const [high, before, after] = [x[i + 1], gain_db[i], gain_db[i + 1]];
      if (high === undefined || before == null || after == null || before > 0 === after > 0) return [];
      return [low * (high / low) ** (before / (before - after))];
    })
    .slice(0, MOST_CROSSOVERS);
  const figure = (label: string, values: Values, unit: string, level: number): Figure => ({
    x,
    unit,
    lines: [{ label, values, ink: "trace" }],
    levels: [{ at: level, label: withUnit(level, unit), ink: "reference" }],
    moments: crossovers.map((at) => ({
      at,
      label: unit === "dB" ? withUnit(Number(at.toPrecision(3)), "Hz") : "",
      ink: "reference",
    })),
  });
  return [figure("open-loop gain", gain_db, "dB", 0), figure("phase", phase_deg, "°", -180)];
}

export function BodePlot() {
  const state = useStore();
  const { value: bode, error } = state.bode;
  const figures = useMemo(() => bode && figuresOf(bode), [bode]);
  if (!bode || !figures)
    return <div class="bode">{error ? <Alert text={error} /> : <p class="pending">Waiting for a run…</p>}</div>;
  const holds = isCurrent(state.bode, state) && !state.preview.error;
  const margin = (name: string, value: number | null | undefined, unit: string) => (
    <div>
      <dt>{name}</dt>
      <dd class={holds && (value ?? 0) < 0 ? "broken" : ""}>
        {!holds ? NOTHING : value == null && !bode.note ? "∞" : withUnit(value, unit)}
      </dd>
    </div>
  );
  const range = rangeOf(bode);
  return (
    <div class={holds ? "bode" : "bode faded"}>
      {range && <PlotStack label="Bode plot" figures={figures} axis={{ name: "f", unit: "Hz", log: true, range }} />}
      <dl class="margins" aria-label="Stability margins">
        {margin("Gain margin", bode.gain_margin_db, "dB")}
        {margin("Phase margin", bode.phase_margin_deg, "°")}
        {margin("Delay margin", bode.delay_margin_s, "s")}
        {margin("Bandwidth", bode.bandwidth_hz, "Hz")}
      </dl>
      {(bode.note ?? bode.measured) && (
        <p class="hint">
          <Message text={bode.note ?? "Measured by injecting a small signal at the command."} />
        </p>
      )}
    </div>
  );
}
