// Takes the documentation's pictures: node screenshots.mjs XILOOP_BINARY OUT_DIR

import { chromium } from "@playwright/test";
import { join } from "node:path";
import { chromiumOptions, serve } from "./launch.mjs";

const [binary, out] = process.argv.slice(2);
const server = await serve(binary);
const browser = await chromium.launch(chromiumOptions());
try {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, locale: "en-GB", timezoneId: "UTC" });
  page.setDefaultTimeout(300_000);
  const show = (name) => page.getByRole("tab", { name }).click();
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  const fill = (name, text, within = page) => within.getByRole("textbox", { name, exact: true }).fill(text);
  const shoot = async (name) => {
    await page.mouse.move(0, 0);
    await page.evaluate(() => document.activeElement.blur());
    await page.screenshot({ path: join(out, name) });
  };

  await page.goto(server.url);
  await page.getByLabel("Scenario", { exact: true }).selectOption("step_1rad");
  await page.locator("[data-metric=overshoot_pct]").getByText("18.7").waitFor();
  await fill("device.kp", "4");
  await fill("device.kd", "0.02");
  await page.locator("main[data-revision] [data-verdict=FAIL]").first().waitFor();
  await press("Pin");
  await fill("device.kd", "0.15");
  await press("Bode");
  await page.locator(".bode:not(.faded) canvas").first().waitFor();
  await page.locator("main[data-revision] [data-verdict=PASS]").nth(3).waitFor();
  await shoot("studio.png");

  await show("Verify");
  await fill("device.kp", "12");
  await fill("device.kd", "0");
  await press("Run campaign");
  await page.getByRole("row", { name: "REQ-2" }).first().click();
  await page.getByRole("figure", { name: "Response" }).waitFor();
  await shoot("studio-verify.png");

  await press("Use the dark theme");
  await show("Sweep");
  for (const [path, from, to] of [
    ["device.kp", "0", "12"],
    ["device.kd", "0", "0.4"],
  ]) {
    await page.getByLabel("Add to Grid").selectOption(path);
    const row = page.getByRole("group", { name: path, exact: true });
    for (const [name, text] of Object.entries({ From: from, To: to, Steps: "101" })) await fill(name, text, row);
  }
  await press("Run sweep");
  await page.getByLabel("Pass map cells").click({ position: { x: 140, y: 220 } });
  await page.getByRole("figure", { name: "Response" }).waitFor();
  await shoot("studio-sweep.png");
} finally {
  await browser.close();
  await server.stop();
}
