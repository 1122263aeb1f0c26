/** Each test has a server and a project folder of its own, and fails if the page throws or breaks its CSP. */

import { expect, type Locator, type Page, test as base } from "@playwright/test";
import { readFile } from "node:fs/promises";
import { serve, writePlan } from "../tools/launch.mjs";

export class Studio {
  constructor(readonly page: Page) {}

  button = (name: string) => this.page.getByRole("button", { name, exact: true });
  field = (name: string, within: Locator | Page = this.page) => within.getByRole("textbox", { name, exact: true });
  choice = (name: string, within: Locator | Page = this.page) => within.getByRole("combobox", { name, exact: true });
  group = (name: string) => this.page.getByRole("group", { name, exact: true });
  region = (name: string) => this.page.getByRole("region", { name, exact: true });
  show = (name: string) => this.page.getByRole("tab", { name, exact: true }).click();
  meter = (metric: string) => this.page.locator(`[data-metric=${metric}] dd`).first();
  check = (id: string) => this.region("Checks").getByRole("button", { name: id }).locator(".badge");
  result = (id: string) => this.region("Results").getByRole("row", { name: id }).first();
  stamp = () => this.page.getByRole("status", { name: "Verdict" }).locator(".badge");
  passes = () => this.page.locator("[data-verdict=PASS]");
  write = (yaml: string) => writePlan(this.page, yaml);

  async open(name: string) {
    await this.button("Open").click();
    await this.page.getByRole("dialog").getByText(name, { exact: true }).click();
    await expect(this.page.getByRole("dialog")).toHaveCount(0);
  }

  async import(yaml: string) {
    await this.button("Open").click();
    const [chooser] = await Promise.all([this.page.waitForEvent("filechooser"), this.button("Import YAML…").click()]);
    await chooser.setFiles({ name: "plan.yaml", mimeType: "text/yaml", buffer: Buffer.from(yaml) });
    await expect(this.page.getByRole("dialog")).toHaveCount(0);
  }

  /** As when the user comes back from another window. */
  refocus = () => this.page.evaluate(() => dispatchEvent(new Event("focus")));

  /** The text of the file that an action downloads. */
  async download(action: () => Promise<unknown>) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), action()]);
    return readFile(await download.path(), "utf8");
  }

  /** The text of an export that asks nothing. */
  exported = () => this.download(() => this.button("Export").click());

  async parse(yaml: string) {
    const reply = await this.page.request.post("/api/plan/parse", { data: { yaml } });
    return ((await reply.json()) as { plan: Record<string, unknown> }).plan;
  }
}

export const test = base.extend<{ server: Awaited<ReturnType<typeof serve>>; studio: Studio }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern
  server: async ({}, use) => {
    const server = await serve(process.env.XILOOP);
    await use(server);
    await server.stop();
  },
  baseURL: ({ server }, use) => use(server.url),
  studio: async ({ page }, use) => {
    const errors: string[] = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => message.text().includes("Content Security Policy") && errors.push(message.text()));
    await page.goto("/");
    await use(new Studio(page));
    expect(errors).toEqual([]);
  },
});

export { expect };
