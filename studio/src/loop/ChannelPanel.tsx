import { MapEditor } from "../fields/MapEditor";
import { More } from "../fields/More";
import { Problems } from "../fields/Problems";
import { Select } from "../fields/Select";
import { entries, getIn } from "../plan/json";
import { devicesOf, outputsOf } from "../plan/loop";
import { channelParameters } from "../plan/parameters";
import { edit } from "../state/editing";
import { useStore } from "../state/store";
import { Sliders } from "./Sliders";

/** Each effect, and a value that is just enough to show. */
const EFFECTS = {
  noise: 0.01,
  delay: 0.01,
  lag: 0.01,
  gain: 1,
  offset: 0,
  deadband: 0.01,
  resolution: 0.01,
  rate_limit: 100,
};

/** The sensors or the actuators: how a signal is spoilt on its way. */
export function ChannelPanel({ group, title }: { group: "sensors" | "actuators"; title: string }) {
  const { plan } = useStore().work;
  const devices = devicesOf(plan);
  const signals = group === "sensors" ? outputsOf(plan) : devices.flatMap((device) => device.writes);
  const offers = signals.flatMap((signal) => Object.entries(EFFECTS).map(([key, start]) => ({ signal, key, start })));
  const free = offers.filter(({ signal, key }) => getIn(plan, [group, signal, key]) === undefined);
  const add = (place: string) => {
    const offer = free[Number(place)];
    if (offer) edit([group, offer.signal, offer.key], offer.start);
  };
  const options = free.map(
    ({ signal, key }, i) => [String(i), signals.length > 1 ? `${signal}: ${key}` : key] as const,
  );
  const parameters = channelParameters(plan);
  if (!signals.length && !plan[group]) return null;
  return (
    <section class="panel" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <Select label={`Add to ${group}`} value="" options={[["", "Add an effect…"], ...options]} onChange={add} />
      </header>
      {entries(plan[group]).map(([signal]) => (
        <div key={signal} class="stack">
          <h4>{signal}</h4>
          <Sliders parameters={parameters.filter(({ at }) => at[0] === group && at[1] === signal)} />
          <More title="As expressions">
            <MapEditor at={[group, signal]} title={`Effects on ${signal}`} names={Object.keys(EFFECTS)} />
          </More>
          <Problems at={[group, signal]} exactly />
        </div>
      ))}
      <Problems at={[group]} exactly />
    </section>
  );
}
