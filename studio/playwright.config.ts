import { defineConfig } from "@playwright/test";
import { chromiumOptions } from "./tools/launch.mjs";

export default defineConfig({
  testDir: "tests",
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  // Only a broken test waits this long, so a debug build on a busy machine has all the time it needs.
  timeout: 180_000,
  expect: { timeout: 60_000 },
  use: { viewport: { width: 1440, height: 900 }, launchOptions: chromiumOptions(), screenshot: "only-on-failure" },
});
