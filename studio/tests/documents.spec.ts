import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { delimiter, dirname, resolve } from "node:path";
import { expect, test } from "./studio";

test("every example runs, and survives an export and an import", async ({ studio, page }) => {
  const examples = (await (await page.request.get("/api/examples")).json()) as { name: string; plan: unknown }[];
  expect(examples.length).toBeGreaterThanOrEqual(8);
  for (const { name, plan } of examples) {
    await test.step(name, async () => {
      await studio.open(name);
      await expect(studio.passes().first()).toBeVisible();
      await expect(page.getByRole("alert")).toHaveCount(0);
      for (const view of ["Verify", "Sweep", "Tune"]) await studio.show(view);
      const yaml = await studio.exported();
      expect(await studio.parse(yaml)).toEqual(plan);
      await studio.import(yaml);
      expect(await studio.exported()).toBe(yaml);
    });
  }
});

test("an edit changes its own key and no other", async ({ studio }) => {
  const yaml = `
name: "1.10"
plant: Actuator
telemetry: none
metrics: {effort: sum(command * command)}
scenarios:
  - &step {name: no, setpoint: 1, duration: 3 s, dt: 1ms}
  - {<<: *step, name: other, sensors: {measurement: {stuck: t > 2}}}
sweep: {seed: 18014398509481985}
requirements: {id: 2, metric: effort, max: 1e6}`;
  await studio.import(yaml);
  await studio.field("plant.J").fill("0,02");
  const exported = await studio.exported();
  expect(exported).toContain("18014398509481985");
  expect(await studio.parse(exported)).toEqual({
    ...(await studio.parse(yaml)),
    sweep: expect.anything(),
    plant: { type: "Actuator", params: { J: 0.02 } },
  });
});

test("work outlasts a reload, and the opening of another plan", async ({ studio, page }) => {
  await studio.field("Plan name").fill("Mine");
  await studio.field("device.kp").fill("3,25");
  await page.reload();
  await expect(studio.field("device.kp")).toHaveValue("3.25");
  await studio.open("dc_motor");
  await page.reload();
  await expect(studio.field("device.kp")).toHaveValue("1.5");
  await studio.open("Mine");
  await expect(studio.field("device.kp")).toHaveValue("3.25");
});

test("the copied calls run, and a user's text stays text in them", async ({ studio, page, server }) => {
  const name = `<img src=x> it's "$(touch made)" \`touch made\` \\ END ü`;
  await studio.field("Plan name").fill(name);
  await studio.show("Verify");
  await studio.button("API").click();
  const PATH = [dirname(resolve(process.env.XILOOP ?? "")), process.env.PATH].join(delimiter);
  const run = async (tab: string, program: string) => {
    await studio.show(tab);
    const input = await studio.field("Call").inputValue();
    const env = { ...process.env, PATH, no_proxy: "127.0.0.1" };
    return execFileSync(program, {
      input,
      cwd: server.folder,
      env,
      encoding: "utf8",
      maxBuffer: 1 << 26,
      stdio: "pipe",
    });
  };
  expect(JSON.parse(await run("curl", "sh"))).toMatchObject({ name, passed: true });
  expect(await run("Python", "python3")).toBe("PASS\n");
  expect(await run("Command line", "sh")).toContain("PASS");
  expect(readdirSync(server.folder)).toEqual(["artifacts"]);

  await studio.button("Close").click();
  await studio.show("Evidence");
  await expect(page.getByRole("navigation", { name: "Campaigns" }).locator("b")).toHaveText([name, name, name]);
});
