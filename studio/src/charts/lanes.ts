/** Which of a run's signals share a plot, and what else is drawn there. */

import type { Check, RunView } from "../api/types";
import { figure as format } from "../format";
import { type Figure, type Line, type Range, resample, type Rule } from "./figure";
import type { Wiring } from "./wiring";

/** The band of the settling time that every run reports. */
const USUAL_BAND = 0.02;

export interface Lane {
  signal: string;
  reference?: string;
  isCommand: boolean;
}

/** Each controlled signal with its reference, then those that `checks` are about, commands, outputs, and the rest. */
export function lanesOf(run: RunView, wiring: Wiring, checks: Check[]): Lane[] {
  const { aliases, channels, written, observed } = wiring;
  const names = run.signals.map(({ name }) => name).filter((name) => wiring.signals.includes(name));
  const own = (name: string) => aliases.get(name) ?? name;

  const loops = wiring.loops.filter(({ reference, signal }) => names.includes(reference) && names.includes(signal));
  const judged = checks.flatMap(({ guides }) => guides.map(({ signal }) => own(signal)));
  const isShownElsewhere = (name: string) =>
    channels.has(name) || (loops.some(({ reference }) => reference === name) && !judged.includes(name));
  const order = [
    ...loops.map(({ signal }) => signal),
    own("measurement"),
    ...judged,
    ...written,
    ...observed,
    ...names,
  ];
  return [...new Set(order)]
    .filter((signal) => names.includes(signal) && !isShownElsewhere(signal))
    .map((signal) => ({
      signal,
      reference: loops.find((loop) => loop.signal === signal)?.reference,
      isCommand: written.includes(signal),
    }));
}

function settlingBand(reference: Line["values"], signal: Line["values"]): Range | undefined {
  const [target, start] = [reference[0], signal[0]];
  if (target == null || start == null || reference.some((value) => value !== target)) return undefined;
  const half = Math.abs(target - start) * USUAL_BAND;
  return [target - half, target + half];
}

/** When the run went wrong. A timeout fails every check, though none of them broke; a pass's `t` is when it held. */
function momentsOf(run: RunView, checks: Check[]): Rule[] {
  const moment = (what: string, at: number): Rule => ({ at, label: `${what} at ${format(at)} s`, ink: "fail" });
  if (run.status === "timeout") return [moment("timed out", run.t.at(-1) ?? 0)];
  return checks.flatMap(({ id, t, verdict }) => (t != null && verdict === "FAIL" ? [moment(`${id} broke`, t)] : []));
}

export function figureOf(
  lane: Lane,
  run: RunView,
  wiring: Wiring,
  checks: Check[],
  pinned?: RunView | null,
): Omit<Figure, "unit"> {
  const isThis = (name: string) => (wiring.aliases.get(name) ?? name) === lane.signal;
  const throughChannels = [...wiring.channels].filter(([, source]) => source === lane.signal);
  const line = (name: string | undefined, looks: Omit<Line, "label" | "values">): Line[] =>
    run.signals.filter((each) => each.name === name).map((each) => ({ ...each, ...looks, label: each.name }));
  const [main] = line(lane.signal, { ink: lane.isCommand ? "command" : "trace" });
  const [reference] = line(lane.reference, { ink: "reference", dashed: true });
  const before = pinned?.signals.find(({ name }) => name === lane.signal);
  const lines: (Line | undefined)[] = [
    pinned && before ? { label: "pinned", ink: "pinned", values: resample(pinned.t, before.values, run.t) } : undefined,
    reference,
    ...throughChannels.flatMap(([name]) => line(name, { ink: "other", low: null, high: null })),
    main,
  ];
  const ink = ({ verdict }: Check) => (verdict === "FAIL" ? ("fail" as const) : ("reference" as const));
  const isHere = ({ guides }: Check) => !guides.length || guides.some(({ signal }) => isThis(signal));
  return {
    x: run.t,
    lines: lines.filter((each) => each !== undefined),
    band: reference && main && settlingBand(reference.values, main.values),
    levels: checks.flatMap((check) =>
      check.guides
        .filter(({ signal }) => isThis(signal))
        .map(({ value, label }) => ({ at: value, label: label && `${check.id}: ${label}`, ink: ink(check) })),
    ),
    moments: momentsOf(run, checks.filter(isHere)),
  };
}
