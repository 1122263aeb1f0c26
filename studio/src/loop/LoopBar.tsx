import { devicesOf } from "../plan/loop";
import { useStore } from "../state/store";
import { ChannelPanel } from "./ChannelPanel";
import { DevicePanel } from "./DevicePanel";
import { PlantPanel } from "./PlantPanel";

/** The loop under test, beside Tune, Verify and Sweep alike. */
export function LoopBar() {
  return (
    <aside class="sidebar" aria-label="The loop">
      {devicesOf(useStore().work.plan).map((device, i) => (
        <DevicePanel key={i} device={device} />
      ))}
      <PlantPanel />
      <ChannelPanel group="sensors" title="Sensors" />
      <ChannelPanel group="actuators" title="Actuators" />
    </aside>
  );
}
