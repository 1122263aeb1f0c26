import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "./studio";

test("a slider moves the meters and the verdicts", async ({ studio, page }) => {
  await studio.choice("Scenario").selectOption("step_1rad");
  await expect(studio.meter("overshoot_pct")).toHaveText("18.7%");
  await expect(studio.check("REQ-2")).toHaveText("PASS");
  await studio.button("Pin").click();
  await page.getByRole("slider", { name: "device.kd slider" }).press("Home");
  await expect(studio.field("device.kd")).toHaveValue("0");
  await expect(studio.check("REQ-2")).toHaveText("FAIL");
  await expect(page.locator("[data-metric=overshoot_pct]")).toContainText("pinned 18.7");

  await page.getByRole("figure", { name: "Response" }).press("+");
  await studio.button("Reset zoom").click();
  await expect(studio.button("Reset zoom")).toHaveCount(0);
});

test("no PASS outlives a mistake, a slow answer or the server", async ({ studio, page, server }) => {
  await expect(studio.check("REQ-2")).toHaveText("PASS");
  await studio.field("plant.J").fill("heavy");
  await expect(studio.region("Plant").getByRole("alert")).toContainText("heavy");
  await expect(studio.passes()).toHaveCount(0);
  await studio.field("plant.J").fill("0,01");
  await expect(studio.check("REQ-2")).toHaveText("PASS");

  const held = new Promise<() => Promise<void>>((hold) => {
    void page.route("**/api/preview", (route) => hold(() => route.continue()), { times: 1 });
  });
  await studio.field("device.kp").fill("2.1");
  await expect(studio.passes()).toHaveCount(0);
  await (
    await held
  )();
  await expect(studio.check("REQ-2")).toHaveText("PASS");

  await server.stop();
  await studio.field("device.kp").fill("2.2");
  await expect(page.getByRole("main").getByRole("alert")).toContainText("does not answer");
  await expect(studio.passes()).toHaveCount(0);
});

test("a G(s) is typeset as it is typed, and runs", async ({ studio, page }) => {
  await studio.choice("Plant type").selectOption("Transfer function");
  await studio.field("Numerator").fill("3");
  await studio.field("Denominator").clear();
  await studio.field("Denominator").pressSequentially("0,5 2 1");
  await expect(page.getByRole("math").locator(".fraction > *")).toHaveText(["3", "0.5s2 + 2s + 1"]);
  await studio.field("device.kp").fill("1");
  await studio.field("device.ki").fill("0");
  await studio.field("Duration").fill("20");
  // A loop gain of 3 at rest leaves 3/4 of the step of 0.5.
  await expect(studio.meter("final")).toHaveText("0.375");

  await studio.field("Numerator").fill("1 0 0 0");
  await expect(studio.region("Plant").getByRole("alert")).toBeVisible();
  await expect(studio.passes()).toHaveCount(0);
});

test("a mistake in an equation is underlined", async ({ studio }) => {
  await studio.choice("Plant type").selectOption("Equations");
  const derivatives = studio.group("Derivatives");
  await studio.field("y", derivatives).fill("(K * command - y) / tua");
  await expect(derivatives.locator("mark")).toHaveText("tua");
  await expect(derivatives.getByRole("alert")).toContainText("tau");
});

test("the virtual board takes gains over the wire, and runs in real time", async ({ studio, page }) => {
  await studio.choice("Scenario").selectOption("step_1rad");
  await studio.choice("Device type").selectOption("Board over TCP");
  await expect(studio.button("Connect and run")).toBeVisible();
  await expect(studio.passes()).toHaveCount(0);
  await studio.button("Use the virtual board").click();
  await expect(studio.meter("overshoot_pct")).toHaveText("18.7%");

  await studio.field("Duration").fill("1 h");
  const paced = page.waitForRequest((request) => request.postData()?.includes('"realtime":true') ?? false);
  await studio.button("Real time").click();
  await paced;
  await expect(page.locator(".tag")).toHaveText("Running");
  await expect(studio.passes()).toHaveCount(0);
  await studio.button("Stop").click();
  await expect(page.locator(".tag")).toHaveText("Stopped before its end");
  await expect(studio.passes()).toHaveCount(0);

  await studio.field("device.kp").fill("12");
  await studio.field("device.kd").fill("0");
  await studio.field("Duration").fill("1");
  await expect(studio.check("REQ-2")).toHaveText("FAIL");

  await page.reload();
  await expect(studio.button("Connect and run")).toBeVisible();
});

test("compiler flags come from the plan on disk, and only while it is what is shown", async ({
  studio,
  page,
  server,
}) => {
  const plan = (limit: number) => `
plant: first_order
device: {type: c, sources: [hold.c], flags: [-DSCALE=2], params: {level: 1}}
scenarios: [{name: s, setpoint: 1, duration: 20, dt: 0.01}]
requirements: [{id: LOW, metric: final, max: ${limit}}]`;
  const source = `
static float level;
void xiloop_reset(void) {}
int xiloop_set(const char *name, float value) { if (name[0] == 'l') level = value; return 0; }
void xiloop_step(const float *reads, float *writes, float dt) { writes[0] = SCALE * level; }`;
  await writeFile(join(server.folder, "hold.c"), source);
  await writeFile(join(server.folder, "hold.yaml"), plan(100));
  await studio.open("hold.yaml");
  await expect(studio.meter("final")).toHaveText("4");
  await studio.field("device.level").fill("3");
  await expect(studio.meter("final")).toHaveText("12");

  await writeFile(join(server.folder, "hold.yaml"), plan(1000));
  await studio.field("device.level").fill("50");
  await expect(page.getByRole("main").getByRole("alert")).toContainText("changed on disk");
  await expect(studio.passes()).toHaveCount(0);
});

test("the Bode plot gives the sampled loop's margins", async ({ studio, page }) => {
  await studio.write(`
plant: {type: transfer_function, params: {num: 1, den: 1 1}}
device: {type: pid, params: {kp: 5, ki: 0, kd: 0}}
scenarios: [{name: s, setpoint: 1, duration: 5, dt: 0.1}]
requirements: [{id: R, metric: phase_margin_deg, min: 45}]`);
  await studio.button("Bode").click();
  await expect(page.getByRole("figure", { name: "Bode plot" })).toBeVisible();
  // python-control gives 12.048 dB and 87.00 degrees.
  await expect(page.getByLabel("Stability margins")).toContainText(/12\.05\sdB.*87°/);
});

test("auto-tune mends a loop that fails", async ({ studio, page }) => {
  await studio.field("device.kp").fill("12");
  await studio.field("device.kd").fill("0");
  await expect(studio.check("REQ-2")).toHaveText("FAIL");
  await studio.button("Auto-tune").click();
  await studio.button("Search").click();
  await expect(page.getByRole("dialog").locator(".badge")).toHaveText("PASS");
  await studio.button("Use these values").click();
  await expect(studio.check("REQ-2")).toHaveText("PASS");
  await expect(studio.field("device.kd")).not.toHaveValue("0");
});

test("the envelope shades what the corners reach", async ({ studio, page }) => {
  await studio.open("heater");
  await expect(studio.check("HTR-1")).toHaveText("PASS");
  const inked = () =>
    page
      .locator(".plot canvas")
      .first()
      .evaluate((canvas: HTMLCanvasElement) => {
        const pixels = canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data ?? [];
        return pixels.filter((value, i) => i % 4 === 3 && value > 0).length;
      });
  await expect.poll(inked).toBeGreaterThan(0);
  const before = await inked();
  await studio.button("Envelope").click();
  await expect.poll(inked).toBeGreaterThan(before + 1000);
});

test("a scenario with further inputs keeps its setpoint box, even while that is empty", async ({ studio }) => {
  await studio.open("motor_cascade");
  await expect(studio.field("Setpoint")).toHaveValue("200");
  await studio.field("Setpoint").clear();
  await studio.field("Setpoint").fill("100");
  // DRV-2 wants a speed of 190.
  await expect(studio.check("DRV-2")).toHaveText("FAIL");

  await studio.open("two_tanks");
  await expect(studio.check("LVL-1")).toHaveText("PASS");
  await expect(studio.field("Setpoint")).toHaveCount(0);
});

test("a meter is shown only if the loop has the signals that it needs", async ({ studio, page }) => {
  const meters = page.locator(".meters dt");
  await expect(meters).toHaveCount(6);
  await studio.open("motor_cascade");
  await expect(meters).toHaveText(["Peak command"]);
  await expect(studio.meter("peak_command")).toHaveText("24");
  await studio.open("bms_protection");
  await expect(meters).toHaveText(["Final value", "Peak command"]);
  await studio.open("two_tanks");
  await expect(studio.check("LVL-1")).toHaveText("PASS");
  await expect(meters).toHaveCount(0);
});

test("a class beside a plan in a subfolder has a slider for each field", async ({ studio, page }) => {
  const catalog = (await (await page.request.get("/api/catalog")).json()) as { python: boolean };
  test.skip(!catalog.python, "only the Python package's `xiloop` loads classes");
  await studio.open("python_prototype");
  await expect(studio.region("Plant").getByRole("slider")).toHaveCount(3);
  await expect(studio.check("LVL-1")).toHaveText("PASS");
  await studio.field("plant.pump").fill("0.0001");
  await expect(studio.check("LVL-1")).toHaveText("FAIL");
});

test("a signal is drawn once, with what its sensor or actuator makes of it", async ({ studio, page }) => {
  await studio.open("heater");
  const chart = page.getByRole("figure", { name: "Response" });
  for (const name of ["setpoint", "temperature", "temperature_sensed", "watts", "watts_applied"])
    await expect(chart.getByText(name, { exact: true })).toHaveCount(1);
  await expect(chart.getByText(/measurement|command/)).toHaveCount(0);
});
