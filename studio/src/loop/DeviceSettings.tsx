import { Choice } from "../fields/Choice";
import { Labelled } from "../fields/Labelled";
import { MapEditor } from "../fields/MapEditor";
import { More } from "../fields/More";
import { Problems } from "../fields/Problems";
import { Setting } from "../fields/Setting";
import { codecs } from "../plan/codecs";
import { getIn, items } from "../plan/json";
import { type Device, isClass, isLink } from "../plan/loop";
import { partParameters } from "../plan/parameters";
import { useStore } from "../state/store";
import { FileChoice } from "./FileChoice";
import { SerialSettings } from "./SerialSettings";
import { Sliders } from "./Sliders";
import { SocketSettings } from "./SocketSettings";
import { SourceSettings } from "./SourceSettings";
import { useRarelyUsed } from "./useRarelyUsed";

const ANTI_WINDUPS = ["conditional", "clamp", "back_calculation", "none"] as const;

export function DeviceSettings({ device }: { device: Device }) {
  const { work, catalog } = useStore();
  const { at, type, spec } = device;
  const [usual, rare] = useRarelyUsed(partParameters(work, catalog, at, device.prefix));
  const isLinked = isLink(type, catalog);
  const fromDisk = ["command", "flags"].filter((key) => items(getIn(spec, [key])).length);
  return (
    <>
      {type === "socket" && <SocketSettings device={device} />}
      {type === "serial" && <SerialSettings device={device} />}
      {type === "c" && <SourceSettings device={device} />}
      {type === "fmu" && <FileChoice at={[...at, "file"]} ending=".fmu" />}
      {fromDisk.map((key) => (
        <div key={key}>
          <p class="hint">
            {key}: <code>{codecs.any.show(getIn(spec, [key]) ?? "")}</code>
          </p>
          <Problems at={[...at, key]} />
        </div>
      ))}
      <Sliders parameters={usual} />
      {type === "equations" && <MapEditor at={[...at, "states"]} title="Memory at the start" />}
      {type === "equations" && <MapEditor at={[...at, "each_tick"]} title="Each tick" names={device.writes} />}
      <More title="More device settings">
        <Sliders parameters={rare} />
        {type === "pid" && (
          <>
            <Labelled text="Derivative of" at={[...at, "derivative"]}>
              <Choice at={[...at, "derivative"]} label="Derivative of" words={["error", "measurement"]} />
            </Labelled>
            <Labelled text="Anti-windup" at={[...at, "anti_windup"]}>
              <Choice at={[...at, "anti_windup"]} label="Anti-windup" words={ANTI_WINDUPS} />
            </Labelled>
          </>
        )}
        <Setting at={[...at, "reads"]} label="Reads" codec={codecs.names} placeholder="setpoint, measurement" />
        <Setting at={[...at, "writes"]} label="Writes" codec={codecs.names} placeholder="command" />
        <Setting at={[...at, "period"]} label="Period" unit="s" placeholder="every tick" />
        {type === "c" && <Setting lazy at={[...at, "include"]} label="Include" codec={codecs.names} />}
        {isLinked && <Setting at={[...at, "timeout"]} label="Timeout" unit="s" placeholder="2" />}
        {isLinked && <Setting at={[...at, "boot_timeout"]} label="Boot timeout" unit="s" placeholder="5" />}
        {type !== "pid" && !isClass(type) && <MapEditor at={[...at, "params"]} title="Device parameters" />}
      </More>
    </>
  );
}
