import { appendFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "./studio";

const plan = (limit: number) => `
plant: actuator
device: {type: pid, params: {kp: 2, ki: 1, kd: 0.05}}
scenarios: [{name: step, setpoint: 1, duration: 3}]
requirements: [{id: R, metric: overshoot_pct, max: ${limit}}]`;

test("a PASS does not outlast a change to the plan's own file", async ({ studio, page, server }) => {
  const path = join(server.folder, "rig.yaml");
  await writeFile(path, plan(30));
  await studio.open("rig.yaml");
  await studio.show("Verify");
  await studio.button("Run campaign").click();
  await expect(studio.stamp()).toHaveText("PASS");
  await writeFile(path, plan(5));
  await studio.refocus();
  await expect(studio.stamp()).toHaveText("out of date");
  await studio.show("Tune");
  await expect(studio.check("R")).toHaveText("FAIL");

  await writeFile(path, plan(30));
  await page.reload();
  await expect(studio.check("R")).toHaveText("PASS");
});

test("edits are kept when the file changes or goes, and the user is told", async ({ studio, page, server }) => {
  const path = join(server.folder, "rig.yaml");
  const status = page.getByRole("contentinfo");
  await writeFile(path, plan(30));
  await studio.open("rig.yaml");
  await studio.field("device.kp").fill("2.5");
  await writeFile(path, plan(5));
  await studio.refocus();
  await expect(status).toContainText("changed on disk");
  await expect(studio.field("device.kp")).toHaveValue("2.5");

  await writeFile(path, plan(30));
  await studio.refocus();
  await expect(status).not.toContainText("changed on disk");
  await rm(path);
  await studio.refocus();
  await expect(page.getByRole("alert")).toContainText("can no longer be read");
});

test("a run in real time loses its PASS when its C is edited", async ({ studio, page, server }) => {
  const source = join(server.folder, "hold.c");
  await writeFile(
    source,
    `void xiloop_reset(void) {}
int xiloop_set(const char *name, float value) { return 0; }
void xiloop_step(const float *reads, float *writes, float dt) { writes[0] = 1; }`,
  );
  await studio.write(`
plant: actuator
device: {type: c, sources: [hold.c]}
scenarios: [{name: step, setpoint: 1, duration: 1, dt: 0.1}]
requirements: [{id: R, never: command > 2}]`);
  await studio.button("Real time").click();
  await expect(page.getByLabel("Checks")).toContainText("never");
  await expect(studio.check("R")).toHaveText("PASS");
  await appendFile(source, "/* edited */");
  await studio.refocus();
  await expect(page.getByRole("alert")).toContainText("may have changed");
  await expect(studio.passes()).toHaveCount(0);
  await studio.button("Run again").click();
  await expect(studio.check("R")).toHaveText("PASS");
});
