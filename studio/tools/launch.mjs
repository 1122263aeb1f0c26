// A real server and a real browser, for the tests, the benchmark and the screenshots.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";

/**
 * Serves a new, empty project folder.
 * @param {string | undefined} binary
 */
export async function serve(binary) {
  if (!binary) throw new Error("name the xiloop binary; the tests take it from $XILOOP");
  const scratch = mkdtempSync(join(tmpdir(), "xiloop-studio-"));
  const folder = join(scratch, "project");
  mkdirSync(folder);
  const server = spawn(resolve(binary), ["serve", "--port", "0", "--until-stdin-closes"], {
    cwd: folder,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const ended = once(server, "exit");
  const stop = async () => {
    server.stdin.end();
    await ended;
    rmSync(scratch, { recursive: true, force: true });
  };
  for await (const line of createInterface(server.stdout)) {
    const url = /^listening on (\S+)/.exec(line)?.[1];
    if (url) return { url, folder, stop };
  }
  throw new Error("`xiloop serve` ended before it listened");
}

/** How to start the Chromium that $CHROMIUM names, or else the one on the search path. */
export function chromiumOptions() {
  const candidates = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)));
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!executablePath) throw new Error("no Chromium was found; install it, or name it in $CHROMIUM");
  return { executablePath, args: ["--disable-gpu", "--disable-quic"] };
}

/**
 * Replaces the studio's plan, by way of its YAML dialog.
 * @param {import("@playwright/test").Page} page
 * @param {string} yaml
 */
export async function writePlan(page, yaml) {
  await page.getByRole("button", { name: "YAML" }).click();
  await page.getByRole("textbox", { name: "YAML" }).fill(yaml);
  await page.getByRole("button", { name: "Apply" }).click();
  await page.getByRole("dialog").waitFor({ state: "detached" });
}
