import { expect, test } from "./studio";

const LOOP = { plant: "actuator", device: { type: "pid", params: { kp: 2, ki: 1, kd: 0.05 } }, duration: 1 };
const many = <T>(length: number, item: (i: number) => T) => Array.from({ length }, (_, i) => item(i));

test("thousands of scenarios come a page at a time, and an edit reaches the right one", async ({ studio, page }) => {
  const scenarios = many(2000, (i) => ({ name: `s${i}`, setpoint: 1 }));
  const requirements = [{ id: "R", metric: "overshoot_pct", max: 30 }];
  await studio.import(JSON.stringify({ ...LOOP, scenarios, requirements }));
  await studio.show("Verify");
  const pager = page.getByRole("navigation", { name: "Pages of scenarios" });
  await expect(studio.region("Scenarios").getByRole("group")).toHaveCount(50);
  await studio.field("Find by name", pager).fill("s1234");
  await studio.field("Setpoint", studio.group("s1234")).fill("7");
  await studio.button("Add scenario").click();
  await expect(pager).toContainText("2,001–2,001 of 2,001");
  await studio.button("Remove scenario_2001").click();
  await expect(pager).toContainText("1,951–2,000 of 2,000");

  await studio.button("More of R").click();
  await expect(studio.group("R").getByRole("checkbox")).toHaveCount(50);
  await studio.group("R").getByRole("checkbox", { name: "s0" }).uncheck();
  expect(await studio.parse(await studio.exported())).toMatchObject({
    scenarios: scenarios.with(1234, { name: "s1234", setpoint: 7 }),
    requirements: [{ scenarios: scenarios.slice(1).map(({ name }) => name) }],
  });
});

test("one failure among hundreds of requirements is listed first", async ({ studio, page }) => {
  const requirements = many(200, (i) => ({ id: `R${i}`, metric: "overshoot_pct", max: i === 170 ? 1 : 50 }));
  const sweep = { grid: { "device.kp": [2, 2.1] } };
  await studio.import(JSON.stringify({ ...LOOP, scenarios: [{ name: "s", setpoint: 1 }], requirements, sweep }));
  await expect(page.locator(".check-card").first()).toContainText(/R170\s*FAIL/);
  await studio.show("Verify");
  await studio.button("Run campaign").click();
  await expect(studio.region("Results").getByRole("row").nth(1)).toContainText(/R170.*FAIL/);
  await expect(studio.region("Requirements").getByRole("group")).toHaveCount(50);
  await studio.show("Sweep");
  await expect(page.locator(".spreads > *").first()).toContainText(/R170\s*FAIL/);
});

test("a window of 800 by 600 cuts off no verdict, figure or button", async ({ studio, page }) => {
  await page.setViewportSize({ width: 800, height: 600 });
  await studio.open("tolerance_sweep");
  await studio.button("Bode").click();
  await expect(page.locator(".bode:not(.faded) .margins")).toBeVisible();
  await expect(studio.check("REQ-1")).toHaveText("PASS");
  const clipped = (all: Element[]) => all.filter((each) => each.scrollWidth > each.clientWidth).length;
  expect(await page.locator(".margins, .meters > div").evaluateAll(clipped)).toBe(0);
  await studio.show("Verify");
  await studio.button("Run campaign").click();
  await expect(studio.result("REQ-1").locator(".badge")).toBeInViewport({ ratio: 1 });
  await expect(studio.button("Use the dark theme")).toBeInViewport({ ratio: 1 });
  expect(await page.locator(".page").evaluate((each) => each.scrollWidth - each.clientWidth)).toBe(0);
});
