import { appendFile, readdir } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "./studio";

test("past campaigns are compared, read and queried", async ({ studio, page }) => {
  await studio.show("Evidence");
  await studio.button("Go to Verify").click();
  await studio.button("Run campaign").click();
  await expect(studio.stamp()).toHaveText("PASS");
  await studio.field("device.kd").fill("0");
  await studio.button("Run campaign").click();
  await expect(studio.stamp()).toHaveText("FAIL");

  await studio.show("Evidence");
  await expect(page.getByRole("navigation", { name: "Campaigns" }).locator(".badge")).toHaveText(["FAIL", "PASS"]);
  await studio.show("Compare");
  await expect(page.getByRole("alert")).toContainText("regression");
  await expect(studio.region("Plan and inputs")).toContainText("kd");
  await studio.show("Report");
  await expect(page.frameLocator("iframe").locator("body")).toContainText("REQ-2");
  await studio.show("SQL");
  await studio.field("SQL").fill("select count(*) as n from telemetry");
  await studio.button("Run query").click();
  await expect(page.getByRole("table", { name: "Rows" }).getByRole("cell")).toHaveText(["6002"]);
  await studio.field("SQL").fill("select nothing from runs");
  await studio.button("Run query").click();
  await expect(page.getByRole("alert")).toContainText("nothing");

  await studio.button("Open its plan").click();
  await expect(studio.check("REQ-2")).toHaveText("FAIL");
});

test("altered evidence shows no PASS", async ({ studio, page, server }) => {
  await studio.show("Verify");
  await studio.button("Run campaign").click();
  await expect(studio.stamp()).toHaveText("PASS");
  await studio.show("Evidence");
  await expect(page.getByText("Intact")).toBeVisible();

  const [folder = ""] = await readdir(join(server.folder, "artifacts"));
  await appendFile(join(server.folder, "artifacts", folder, "report.md"), "All is well.\n");
  await studio.button("Verify").click();
  await expect(studio.stamp()).toHaveText("altered");
  await expect(page.getByRole("alert")).toContainText("report.md");
  await expect(studio.passes()).toHaveCount(0);
});

test("the code in evidence runs only once the user has said so", async ({ studio, page }) => {
  await studio.open("firmware_pid");
  await studio.write(`${await studio.exported()}\ntelemetry: none`);
  await studio.show("Verify");
  await studio.button("Run campaign").click();
  await expect(studio.stamp()).toHaveText("PASS");
  await page.reload();
  await studio.show("Evidence");
  await studio.result("B2B-1").click();
  await studio.button("Run its code and replay").click();
  await expect(page.getByRole("figure", { name: "Response" })).toBeVisible();
  expect(await studio.download(() => studio.button("CSV").click())).toContain("t,setpoint,measurement,command");

  await studio.button("Open its plan").click();
  await studio.button("Open it, and run its code").click();
  await expect(studio.check("B2B-1")).toHaveText("PASS");
});
