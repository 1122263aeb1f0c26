/** What a chart needs to know of a run's circuit, by the names of its signals. */

import type { Circuit, RunView } from "../api/types";

type Stage = Circuit["nodes"][number]["stage"];

export interface Wiring {
  /** Each signal by its own name. A run has some of them under further names too. */
  signals: string[];
  /** The signals that `measurement` and `command` stand for. */
  aliases: Map<string, string>;
  /** Each controlled signal, and what it should follow. */
  loops: { reference: string; signal: string }[];
  /** What the devices write. */
  written: string[];
  /** What the plants put out, and what the plan derives. */
  observed: string[];
  /** What goes into each sensor and actuator, by what comes out. */
  channels: Map<string, string>;
}

/** For a run that has no circuit, such as one under way, whose rows hold only the standard signals. */
export const singleLoop = ({ signals }: RunView): Wiring => ({
  signals: signals.map(({ name }) => name),
  aliases: new Map(),
  loops: [{ reference: "setpoint", signal: "measurement" }],
  written: ["command"],
  observed: [],
  channels: new Map(),
});

export function wiringOf({ signals, nodes, setpoint, measurement, command }: Circuit): Wiring {
  const nameOf = (place: number | null | undefined) => (place == null ? "" : (signals[place] ?? ""));
  const inStage = (...stages: Stage[]) => nodes.filter(({ stage }) => stages.includes(stage));
  const writtenIn = (...stages: Stage[]) => inStage(...stages).flatMap(({ writes }) => writes.map(nameOf));
  const channels = new Map(
    inStage("sensor", "actuator").map(({ reads, writes }) => [nameOf(writes[0]), nameOf(reads[0]?.signal)]),
  );
  const sourceOf = (place: number | undefined) => channels.get(nameOf(place)) ?? nameOf(place);
  const pids = inStage("device")
    .filter(({ type }) => type === "pid")
    .map(({ reads }) => ({ reference: sourceOf(reads[0]?.signal), signal: sourceOf(reads[1]?.signal) }));
  const aliases = Object.entries({ measurement: nameOf(measurement), command: nameOf(command) });
  return {
    signals,
    aliases: new Map(aliases.filter(([, own]) => own)),
    loops: [...pids, { reference: nameOf(setpoint), signal: nameOf(measurement) }],
    written: writtenIn("device"),
    observed: writtenIn("plant", "signal"),
    channels,
  };
}
