import { Problems } from "../fields/Problems";
import { Select } from "../fields/Select";
import { type Device, NONE } from "../plan/loop";
import { retype } from "../plan/templates";
import { edit } from "../state/editing";
import { tell } from "../state/notice";
import { useStore } from "../state/store";
import { DeviceSettings } from "./DeviceSettings";

const TYPES = [
  ["pid", "PID"],
  ["equations", "Equations"],
  ["c", "C files"],
  ["socket", "Board over TCP"],
  ["serial", "Board over serial"],
  ["fmu", "FMU"],
] as const;

/** Stands in the list where there is no Python class to choose. */
const PYTHON = "Python class…";

export function DevicePanel({ device }: { device: Device }) {
  const { work, catalog } = useStore();
  const isListed = Array.isArray(work.plan.device);
  const classes = Object.keys(catalog.classes.devices);
  const choose = (type: string) => {
    if (type !== PYTHON) edit(device.at, retype(device, type, catalog));
    else if (catalog.python)
      tell("Put a subclass of `xiloop.Device` in the project folder, and it will be listed here.");
    else tell("Python classes need the Python package: start the studio with `python -m xiloop studio`.");
  };
  return (
    <section class="panel" aria-label={`Device ${device.name}`.trim()}>
      <header>
        <h2 title={device.name}>{device.name || "Device"}</h2>
        <Select
          label="Device type"
          value={device.type}
          options={[...TYPES, ...(classes.length ? classes : [PYTHON]), ...(isListed ? [] : [[NONE, "None"] as const])]}
          onChange={choose}
        />
      </header>
      {device.name && (
        <p class="hint">
          {device.reads.join(", ")} → {device.writes.join(", ")}
        </p>
      )}
      <Problems at={device.at} exactly />
      <Problems at={[...device.at, "type"]} />
      <Problems at={[...device.at, "params"]} exactly />
      {device.type === NONE ? (
        <p class="hint">The scenario's inputs alone drive the plant.</p>
      ) : (
        <DeviceSettings key={device.type} device={device} />
      )}
    </section>
  );
}
