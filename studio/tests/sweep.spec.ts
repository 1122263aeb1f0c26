import { expect, test } from "./studio";

test("a sweep is sized first, and a click on its map replays a run and tunes to it", async ({ studio, page }) => {
  await studio.show("Sweep");
  for (const [path, from, to] of [
    ["device.kp", "2", "12"],
    ["device.kd", "0", "0,2"],
  ] as const) {
    await studio.choice("Add to Grid").selectOption(path);
    await studio.field("From", studio.group(path)).fill(from);
    await studio.field("To", studio.group(path)).fill(to);
    await studio.field("Steps", studio.group(path)).fill("5");
  }
  await expect(page.getByLabel("Size of the campaign")).toContainText("50 runs");
  await studio.button("Run sweep").click();
  await expect(studio.stamp()).toHaveText("FAIL");

  const map = page.getByLabel("Pass map cells");
  const { width, height } = (await map.boundingBox()) ?? { width: 0, height: 0 };
  const corner = { x: Math.floor(width * 0.9), y: Math.floor(height * 0.9) };
  const isGreen = ({ x, y }: typeof corner) =>
    map.evaluate(
      (canvas: HTMLCanvasElement, at) => {
        const [red = 0, green = 0, blue = 0] = canvas.getContext("2d")?.getImageData(at.x, at.y, 1, 1).data ?? [];
        return green > red && green > blue;
      },
      { x, y },
    );
  // kp 2 with kd 0.05 is the example's own design.
  const example = { x: Math.floor(width * 0.1), y: Math.floor(height * 0.7) };
  await expect.poll(() => isGreen(example)).toBe(true);
  expect(await isGreen(corner)).toBe(false);

  await map.click({ position: corner });
  await expect(studio.region("Run")).toContainText(/device\.kp 12\s*device\.kd 0\D/);
  await expect(studio.region("Run")).toContainText(/FAIL\s*REQ-2/);
  await studio.button("Send to Tune").click();
  await expect(studio.field("device.kp")).toHaveValue("12");
  await expect(studio.field("device.kd")).toHaveValue("0");
  await expect(studio.check("REQ-2")).toHaveText("FAIL");

  await studio.show("Sweep");
  await expect(studio.stamp()).toHaveText("out of date");
  await expect(map).toBeVisible();
  await expect(studio.passes()).toHaveCount(0);
  expect(await isGreen(example)).toBe(false);
});

test("tolerances give histograms, a yield and a ranking", async ({ studio, page }) => {
  await studio.show("Sweep");
  await studio.choice("Add to Tolerances").selectOption("plant.b");
  await studio.field("Percent", studio.group("plant.b")).fill("0,1");
  await studio.choice("Add to Tolerances").selectOption("plant.J");
  await studio.field("Samples").fill("300");
  await expect(page.getByLabel("Size of the campaign")).toContainText("610 runs");
  await page.getByRole("checkbox", { name: "Search" }).check();
  await studio.button("Run sweep").click();
  await expect(studio.stamp()).toHaveText("PASS");
  await expect(page.getByLabel("Histogram of REQ-2")).toBeVisible();
  await expect(page.getByText("Yield of all")).toContainText("300 of 300 samples");
  await expect(page.getByLabel("Sensitivity of REQ-2").getByRole("listitem").first()).toContainText("plant.J");
  expect(await studio.parse(await studio.exported())).toMatchObject({ sweep: { search: true, corners: true } });
});

test("the joint yield goes when the plan changes", async ({ studio, page }) => {
  await studio.open("tolerance_sweep");
  await studio.show("Sweep");
  await studio.button("Run sweep").click();
  const joint = page.getByText("Yield of all requirements together");
  await expect(joint).toContainText("100");
  await studio.field("device.ki").fill("90");
  await expect(joint).toHaveCount(0);
});
