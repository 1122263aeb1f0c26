import { useEffect } from "preact/hooks";
import { Setting } from "../fields/Setting";
import { Button } from "../parts/Button";
import { codecs } from "../plan/codecs";
import { getIn } from "../plan/json";
import type { Device } from "../plan/loop";
import { refreshPorts } from "../state/board";
import { edit } from "../state/editing";
import { attempt } from "../state/notice";
import { useStore } from "../state/store";

const BAUDS = ["9600", "57600", "115200", "230400", "460800", "921600"];

export function SerialSettings({ device: { at, spec } }: { device: Device }) {
  const { ports } = useStore().catalog;
  useEffect(() => attempt(refreshPorts()), []);
  return (
    <>
      {ports.map(({ port, desc }) => (
        <Button
          key={port}
          pressed={getIn(spec, ["port"]) === port}
          title={desc}
          onClick={() => edit([...at, "port"], port)}
        >
          {port} <span class="muted clipped">{desc}</span>
        </Button>
      ))}
      {!ports.length && <p class="hint">No serial port was found. Plug in the board, or type its port.</p>}
      <Button onClick={() => attempt(refreshPorts())}>Look for ports</Button>
      <Setting lazy at={[...at, "port"]} label="Port" codec={codecs.any} />
      <Setting lazy at={[...at, "baud"]} label="Baud" placeholder="115200" suggestions={BAUDS} />
    </>
  );
}
