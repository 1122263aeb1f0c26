import { devicesOf, plantsOf } from "../plan/loop";
import { useStore } from "../state/store";
import { ChannelPanel } from "./ChannelPanel";
import { DevicePanel } from "./DevicePanel";
import { ListedPlant } from "./ListedPlant";
import { ParamsPanel } from "./ParamsPanel";
import { PlantPanel } from "./PlantPanel";

/** The loop under test, beside Tune, Verify and Sweep alike. */
export function LoopBar() {
  const { plan } = useStore().work;
  return (
    <aside class="sidebar" aria-label="The loop">
      <ParamsPanel />
      {devicesOf(plan).map((device, i) => (
        <DevicePanel key={i} device={device} />
      ))}
      {Array.isArray(plan.plant) ? (
        plantsOf(plan).map((plant, i) => <ListedPlant key={i} plant={plant} />)
      ) : (
        <PlantPanel />
      )}
      <ChannelPanel group="sensors" title="Sensors" />
      <ChannelPanel group="actuators" title="Actuators" />
    </aside>
  );
}
