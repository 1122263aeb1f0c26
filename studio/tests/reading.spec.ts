/** How typed text is read, where a slip would change a plan unseen. These need no browser. */

import { expect, test } from "@playwright/test";
import type { Catalog } from "../src/api/types";
import { measured, percent } from "../src/format";
import { codecs } from "../src/plan/codecs";
import { showFlow } from "../src/plan/flow";
import { partParameters } from "../src/plan/parameters";

test("a number may have a decimal comma, and what is no number stays as typed", () => {
  const typed = ["0,05", "-1,5e-3", ",5", "0,5 ms", "1,2,3", "0x10", "1e999", " "];
  expect(typed.map(codecs.number.read)).toEqual([0.05, -0.0015, 0.5, "0.5 ms", "1,2,3", "0x10", "1e999", undefined]);
});

test("coefficients are parted by spaces or commas, and never guessed at", () => {
  const typed = ["0,5 1", "1, 2", "1,2,3", "[1 2]", "0,5, 1"];
  expect(typed.map(codecs.coefficients.read)).toEqual([[0.5, 1], [1, 2], [1, 2, 3], [1, 2], "0,5, 1"]);
});

test("lists and maps read back as they are shown", () => {
  const value = {
    steps: [
      [0, 1e-7],
      [4, -3],
    ],
    stuck: "if(t > 1, 1, 0)",
    file: "a b.csv",
    "device.kp": "",
    on: true,
  };
  expect(codecs.any.read(showFlow(value))).toEqual(value);
  for (const slip of ["{kp: 0,5}", "[0,5, 1]", "{a: 1, a: 2}", "[[0, 1]", "[1] 2"])
    expect(codecs.any.read(slip)).toBe(slip);
});

test("rounding never puts a figure on the good side of its bound", () => {
  expect(measured({ measured: 30.0004, margin: -0.0004, never: false })).toBe("30.0004");
  expect(percent(0.999999)).toBe("99.99\u00a0%");
});

test("a class has the fields of the module beside its plan, and else of the project's", () => {
  const plants = { "tank:Tank": { params: { far: 1 } }, "rig.a.tank:Tank": { params: { near: 1 } } };
  const catalog = { classes: { plants, devices: {} } } as unknown as Catalog;
  const fields = (folder: string, keys = {}) =>
    partParameters({ plan: { plant: { type: "tank:Tank", ...keys } }, folder }, catalog, ["plant"], "plant").map(
      ({ name }) => name,
    );
  expect(fields("rig/a")).toEqual(["near"]);
  expect(fields("rig/b")).toEqual(["far"]);
  expect(fields("rig/b", { folder: "../a" })).toEqual(["near"]);
});
