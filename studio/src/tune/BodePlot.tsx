import { useMemo } from "preact/hooks";
import type { Bode } from "../api/types";
import type { Figure, Values } from "../charts/figure";
import { PlotStack } from "../charts/PlotStack";
import { NOTHING, withUnit } from "../format";
import { Alert } from "../parts/Alert";
import { Message } from "../parts/Message";
import { isCurrent } from "../state/preview";
import { useStore } from "../state/store";

function figuresOf({ frequency_hz: x, gain_db, phase_deg }: Bode): Figure[] {
  const figure = (label: string, values: Values, unit: string, level: number): Figure => ({
    x,
    unit,
    lines: [{ label, values, ink: "trace" }],
    levels: [{ at: level, label: withUnit(level, unit), ink: "reference" }],
    moments: [],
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
  const [low, high] = [bode.frequency_hz[0], bode.frequency_hz.at(-1)];
  return (
    <div class={holds ? "bode" : "bode faded"}>
      {low && high && (
        <PlotStack
          label="Bode plot"
          figures={figures}
          axis={{ name: "f", unit: "Hz", log: true, range: [low, high] }}
        />
      )}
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
