/** Boards: the virtual one, which is the reference firmware behind a TCP port, and those on serial ports. */

import { api } from "../api/client";
import { type Path, setIn } from "../plan/json";
import { devicesOf } from "../plan/loop";
import { replacePlan } from "./editing";
import { connect, rerun } from "./preview";
import { get, set } from "./store";

/** Starts it unless it is running, and points a device at it. */
export async function attachBoard(device: Path) {
  const found = await api.board();
  const board = found.running ? found : await api.startBoard();
  set({ board });
  replacePlan(setIn(setIn(get().work.plan, [...device, "host"], "127.0.0.1"), [...device, "port"], board.port));
  // Another device of a cascade may be a real board.
  if (devicesOf(get().work.plan).length === 1) connect();
  rerun();
}

export async function stopBoard() {
  set({ board: await api.stopBoard(), connected: "" });
}

export async function refreshPorts() {
  const ports = await api.ports();
  set({ catalog: { ...get().catalog, ports } });
}
