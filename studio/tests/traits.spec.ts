/** What the studio concludes from the traits that a real server gives. These need no browser. */

import type { Catalog } from "../src/api/types";
import { addressesOf, holdsCode } from "../src/plan/loop";
import { expect, test } from "./studio";

const DEVICES = ["pid", "equations", "c", "fmu", "rig:Law", "process", "socket", "Serial", "misspelt"];
const PLANTS = ["actuator", "equations", "log", "fmu", "rig:Tank", "misspelt"];

test("links wait to be connected, and code to be allowed, wherever a plan names them", async ({ request }) => {
  const catalog = (await (await request.get("/api/catalog")).json()) as Catalog;
  const asDevice = (device: string) => ({ device });
  const asReference = (device: string) => ({ requirements: [{ matches: { device } }] });
  for (const planWith of [asDevice, asReference]) {
    expect(DEVICES.filter((type) => addressesOf(planWith(type), catalog))).toEqual(["process", "socket", "Serial"]);
    expect(DEVICES.filter((type) => holdsCode(planWith(type), catalog))).toEqual(["c", "fmu", "rig:Law", "process"]);
  }
  expect(PLANTS.filter((plant) => holdsCode({ plant }, catalog))).toEqual(["fmu", "rig:Tank"]);
  expect(holdsCode({ plant: [{ type: "equations" }, { type: "fmu" }] }, catalog)).toBe(true);
});
