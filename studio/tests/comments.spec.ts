import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "./studio";

const YAML = `# Why <b>this</b> plan exists
name: "Rig #2"
plant:   actuator   # as measured
scenarios: [&step {name: step, setpoint: 1, duration: 3 s}]
requirements: [{id: R, metric: overshoot_pct, max: 30}]
`;

test("a plan that no form has changed is exported as it was written", async ({ studio, page }) => {
  await studio.import(YAML);
  await studio.field("plant.J").fill("0.02");
  await studio.button("Undo").click();
  expect(await studio.exported()).toBe(YAML);

  await studio.button("YAML").click();
  await expect(studio.field("YAML")).toHaveValue(YAML);
  await studio.button("Close").click();
  await studio.write(`${YAML}# and a new thought\n`);
  await page.reload();
  expect(await studio.exported()).toBe(`${YAML}# and a new thought\n`);
});

test("an export names the comments that it would lose, and waits", async ({ studio, page }) => {
  await studio.import(YAML);
  await studio.field("plant.J").fill("0.02");
  await studio.button("Export").click();
  await expect(studio.field("Comments")).toHaveValue("# Why <b>this</b> plan exists\n# as measured");
  await studio.button("Cancel").click();

  // Text that is typed over the commentless one does not make the loss the user's own.
  await studio.button("YAML").click();
  await expect(page.getByRole("dialog")).toContainText("lacks your comments");
  const typed = `${await studio.field("YAML").inputValue()}telemetry: none\n`;
  await studio.field("YAML").fill(typed);
  await studio.button("Apply").click();
  await studio.button("Export").click();
  expect(await studio.download(() => studio.button("Export without them").click())).toBe(typed);
});

test("a plan of the project is exported as its file now stands", async ({ studio, page, server }) => {
  const path = join(server.folder, "rig.yaml");
  await writeFile(path, YAML);
  await studio.open("rig.yaml");
  expect(await studio.exported()).toBe(YAML);

  await writeFile(path, `${YAML}# added in an editor\n`);
  await Promise.all([page.waitForResponse("**/api/plan?*"), studio.refocus()]);
  await studio.field("plant.J").fill("0.02");
  await studio.button("Export").click();
  await expect(studio.field("Comments")).toHaveValue(/# added in an editor/);
});
