import { Setting } from "../fields/Setting";
import { Button } from "../parts/Button";
import { codecs } from "../plan/codecs";
import { getIn, text } from "../plan/json";
import type { Device } from "../plan/loop";
import { attachBoard, stopBoard } from "../state/board";
import { attempt } from "../state/notice";
import { useStore } from "../state/store";

export function SocketSettings({ device: { at, spec } }: { device: Device }) {
  const { board } = useStore();
  const isAttached = board.running && text(getIn(spec, ["port"])) === String(board.port);
  return (
    <>
      <Setting lazy at={[...at, "host"]} label="Host" codec={codecs.text} placeholder="127.0.0.1" />
      <Setting lazy at={[...at, "port"]} label="Port" codec={codecs.any} placeholder="5555" />
      {isAttached ? (
        <Button icon="stop" onClick={() => attempt(stopBoard())}>
          Stop the virtual board
        </Button>
      ) : (
        <Button
          icon="play"
          title="The reference firmware, on a port of this computer"
          onClick={() => attempt(attachBoard(at))}
        >
          Use the virtual board
        </Button>
      )}
    </>
  );
}
