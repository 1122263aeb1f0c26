/** Plans with `params`, sequences, windows on events, and loops of other shapes. */

import { expect, test } from "./studio";

const FILLING = `
params: {rest: 200 ms, rate: 1}
plant: {type: equations, inputs: [flow], states: {h: 0}, derivatives: {h: flow}, outputs: {level: h}}
device: none
signals: {slope: (level - prev(level)) / dt}
units: {level: m, slope: m/s}
scenarios:
  - name: fill
    dt: 10 ms
    inputs: {flow: rate}
    sequence:
      - {name: filling, until: level >= 0.999, timeout: 3}
      - {name: resting, for: rest, inputs: {flow: 0}}
requirements:
  - {id: SLOPE, metric: mean, signal: slope, during: filling, from: 0.1, min: 0.9 * rate}
  - {id: HALF, eventually: level > 0.5}
`;

const TWO_LAGS = `
params: {tau: 0.01, f: 10}
plant:
  - {name: coil, type: equations, inputs: [u], states: {x: 0}, derivatives: {x: (u - x) / tau}, outputs: {heat: x}}
  - {name: probe, type: equations, params: {lag: 2 * tau}, inputs: [heat], states: {x: 0},
     derivatives: {x: (heat - x) / lag}, outputs: {shown: x}}
device: none
scenarios: [{name: hum, duration: 1, inputs: {u: sin(2 * pi * f * t)}}]
requirements: [{id: HUM, metric: gain_db, signal: shown, reference: u, hz: f, from: 0.3, max: -3}]
`;

test("a sequence is previewed, judged and timed out, and the forms keep its keys", async ({ studio, page }) => {
  await studio.import(FILLING);
  await expect(studio.check("SLOPE")).toHaveText("PASS");
  await expect(page.getByRole("figure", { name: "Response" })).toContainText("in m/s");

  await studio.show("Verify");
  await studio.button("Run campaign").click();
  await expect(studio.result("SLOPE")).toContainText("1 m/s");
  await studio.result("HALF").click();
  await expect(studio.region("Run")).toContainText(/PASS\s*HALF/);
  await expect(studio.region("Run")).not.toContainText("broken");

  await studio.field("params.rate").fill("");
  await studio.field("params.rate").fill("0.1");
  await studio.button("Run campaign").click();
  await expect(studio.stamp()).toHaveText("FAIL");
  await studio.result("HALF").click();
  await expect(studio.region("Run")).toContainText("timed out at 3 s");

  const slope = studio.group("SLOPE");
  await studio.choice("Rule", slope).selectOption("max");
  await studio.field("max", slope).pressSequentially("min(2, 1.1 * rate)");
  await studio.button("More of SLOPE").click();
  await expect(studio.field("During")).toHaveValue("filling");
  await studio.button("Add scenario").click();

  const before = await studio.parse(FILLING);
  const [[scenario], [, half]] = [before.scenarios as object[], before.requirements as object[]];
  expect(await studio.parse(await studio.exported())).toEqual({
    ...before,
    params: { rest: "200 ms", rate: 0.1 },
    scenarios: [scenario, { ...scenario, name: "scenario_2" }],
    requirements: [
      { id: "SLOPE", metric: "max", signal: "slope", during: "filling", from: 0.1, max: "min(2, 1.1 * rate)" },
      half,
    ],
  });
});

test("a list of plants is swept over a frequency", async ({ studio, page }) => {
  await studio.import(TWO_LAGS);
  await expect(studio.check("HUM")).toHaveText("PASS");
  await expect(studio.field("plant.probe.lag")).toHaveValue("2 * tau");
  await expect(page.getByRole("slider", { name: "plant.probe.lag" })).toBeDisabled();
  await studio.field("plant.probe.lag").fill("tau / 2");
  await expect(studio.check("HUM")).toHaveText("FAIL");

  await studio.show("Verify");
  await studio.choice("Rule").selectOption("phase_deg");
  await expect(studio.field("hz")).toHaveValue("f");
  await studio.field("max").fill("0");
  await studio.show("Sweep");
  await studio.choice("Add to Grid").selectOption("params.f");
  await studio.field("From").fill("10");
  await studio.button("Run sweep").click();
  await expect(studio.stamp()).toHaveText("PASS");
  await expect(studio.region("HUM")).toContainText("40 of 40 checks passed");
});

test("coefficients that are expressions stay a list", async ({ studio }) => {
  await studio.import(`
params: {tau: 0.1}
plant: {type: transfer_function, params: {num: 3, den: [2 * tau, 1]}}
device: none
scenarios: [{name: step, duration: 5, inputs: {command: 1}}]
requirements: [{id: OS, metric: overshoot_pct, reference: final, max: 1}]
`);
  await expect(studio.field("Denominator")).toHaveValue("[2 * tau, 1]");
  await studio.field("Denominator").fill("[2 * tau, 2]");
  await expect(studio.meter("final")).toHaveText("1.5");
  await studio.field("plant.den.1").fill("3");
  await expect(studio.field("Denominator")).toHaveValue("[2 * tau, 3]");
});
