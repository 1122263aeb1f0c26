import { appendFile } from "node:fs/promises";
import { expect, test } from "./studio";

test("the actuator passes, and with kp 12 and kd 0 fails REQ-2", async ({ studio, page }) => {
  await studio.show("Verify");
  await studio.open("actuator_pid");
  await studio.button("Run campaign").click();
  await expect(studio.stamp()).toHaveText("PASS");

  await studio.field("device.kp").fill("12");
  await expect(studio.stamp()).toHaveText("out of date");
  await expect(studio.passes()).toHaveCount(0);
  await studio.field("device.kd").fill("0");
  await studio.button("Run campaign").click();
  await expect(studio.stamp()).toHaveText("FAIL");
  await expect(studio.result("REQ-2")).toContainText("FAIL");

  await studio.result("REQ-2").click();
  await expect(studio.region("Run")).toContainText(/FAIL\s*REQ-2.*broken at 0\.\d+ s/);
  await expect(page.getByRole("figure", { name: "Response" })).toBeVisible();
  const csv = await studio.download(() => studio.button("CSV").click());
  expect(csv.trim().split("\n")).toHaveLength(3002);
  const report = await studio.download(() => studio.choice("Save report").selectOption("Markdown"));
  expect(report).toContain("# XiLoop Test Report");
});

test("a result that arrives for an earlier plan is no PASS", async ({ studio, page }) => {
  await studio.show("Verify");
  await page.route("**/api/evidence/*", async (route) => {
    await studio.field("device.kp").fill("12");
    await route.continue();
  });
  await studio.button("Run campaign").click();
  await expect(studio.stamp()).toHaveText("out of date");
  await expect(studio.passes()).toHaveCount(0);
  await studio.button("Undo").click();
  await expect(studio.stamp()).toHaveText("PASS");
});

test("a PASS is out of date once its C has been edited", async ({ studio, page, server }) => {
  await studio.show("Verify");
  await studio.open("firmware_pid");
  await studio.button("Run campaign").click();
  await expect(studio.stamp()).toHaveText("PASS");
  const { sources } = (await (await page.request.get("/api/files")).json()) as { sources: string[] };
  await appendFile(`${server.folder}/${sources.find((path) => path.endsWith("pid.c"))}`, "/* edited */");
  await page.evaluate(() => dispatchEvent(new Event("focus")));
  await expect(studio.stamp()).toHaveText("out of date");
});

test("a stopped campaign has no verdict", async ({ studio, page }) => {
  await studio.show("Verify");
  await studio.write(`
plant: actuator
scenarios: [{name: long, setpoint: 1, duration: 1 h}]
sweep: {tolerances: {plant.J: {pct: 10}}, samples: 1000000}
requirements: [{id: R, metric: overshoot_pct, max: 50}]`);
  await studio.button("Run campaign").click();
  await expect(page.getByRole("progressbar")).toBeVisible();
  await studio.button("Stop").click();
  await expect(studio.stamp()).toHaveText("stopped");
  await expect(studio.passes()).toHaveCount(0);
});

test("a timing rule is written in the table, with its mistakes beside it", async ({ studio }) => {
  await studio.show("Verify");
  await studio.button("Add requirement").click();
  const row = studio.group("REQ-5");
  await expect(row.getByRole("alert")).toContainText("no bound");
  await expect(studio.button("Run campaign")).toBeDisabled();

  await studio.choice("Rule", row).selectOption("when");
  await studio.field("when", row).fill("setpoint > 0");
  await studio.field("within", row).fill("0,01");
  await studio.field("then", row).fill("0.4 < measurment");
  await expect(row.locator("mark")).toHaveText("measurment");
  await studio.field("then", row).fill("0.4 < measurement");
  await studio.button("Run campaign").click();
  await expect(studio.result("REQ-5")).toContainText("FAIL");

  await studio.field("within", row).fill("500 ms");
  await studio.button("Run campaign").click();
  await expect(studio.stamp()).toHaveText("PASS");
});

test("renaming a scenario keeps the requirements on it", async ({ studio }) => {
  await studio.show("Verify");
  await studio.field("Name", studio.group("step_1rad")).fill("big, step");
  await studio.button("Run campaign").click();
  await expect(studio.result("REQ-4")).toContainText("big, step");
});
