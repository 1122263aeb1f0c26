// Times the studio in headless Chromium against a real server: node studio/bench/run.mjs XILOOP_BINARY

import { chromium } from "@playwright/test";
import { chromiumOptions, serve, writePlan } from "../tools/launch.mjs";

const [WARM_UP, MOVES, MAPS] = [50, 500, 5];

const plan = (sweep) => `
plant: actuator
scenarios: [{name: step, setpoint: 1, duration: 3, dt: 0.001}]
requirements:
  - {id: REQ-2, metric: overshoot_pct, max: 30}
  - {id: REQ-4, metric: settling_time_s, max: 1.5}
sweep: ${sweep}`;

const GRID = "{grid: {device.kp: {from: 0.5, to: 12, steps: 300}, device.kd: {from: 0, to: 0.4, steps: 300}}}";
const ENDLESS = "{tolerances: {plant.J: {pct: 20}}, samples: 90000000}";

/** Gives the page `painted(change, isShown)`: milliseconds from a change until the first frame that shows it is drawn. */
function addStopwatch() {
  const afterFrame = () =>
    new Promise((resolve) =>
      requestAnimationFrame(() => {
        // A message posted in an animation frame arrives once the page has laid that frame out and painted it.
        const channel = new MessageChannel();
        channel.port1.onmessage = resolve;
        channel.port2.postMessage(null);
      }),
    );
  window.painted = async (change, isShown) => {
    const shown = new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        if (!isShown()) return;
        observer.disconnect();
        resolve(performance.now());
      });
      observer.observe(document.body, { subtree: true, childList: true, attributes: true });
    });
    const start = performance.now();
    change();
    const ready = (await shown) - start;
    await afterFrame();
    return { ready, painted: performance.now() - start };
  };
}

async function moveSlider(moves) {
  const slider = document.querySelector('[aria-label="device.kp slider"]');
  const revision = () => Number(document.querySelector("main").dataset.revision);
  const times = [];
  let next = 0;
  for (let move = 0; move < moves; move += 1) {
    // A drag reaches the page at most 60 times a second.
    await new Promise((resolve) => setTimeout(resolve, next - performance.now()));
    next = performance.now() + 1000 / 60;
    const before = revision();
    const change = () => {
      slider.value = 41 + (move % 100);
      slider.dispatchEvent(new Event("input", { bubbles: true }));
    };
    times.push(await window.painted(change, () => revision() > before));
  }
  return times;
}

function openMap() {
  const tab = [...document.querySelectorAll("[role=tab]")].find((each) => each.textContent === "Sweep");
  return window.painted(
    () => tab.click(),
    () => document.querySelector(".cells canvas"),
  );
}

function report(name, times) {
  const sorted = times.toSorted((a, b) => a - b);
  const at = (share) => sorted[Math.ceil(share * sorted.length) - 1].toFixed(1);
  console.log(`${name.padEnd(48)} median ${at(0.5)} ms, p95 ${at(0.95)} ms, most ${at(1)} ms (n = ${times.length})`);
}

const server = await serve(process.argv[2]);
// Frames are drawn when there is something to draw, so that the figures are of the studio and not of a refresh rate.
const options = chromiumOptions();
const browser = await chromium.launch({ ...options, args: [...options.args, "--disable-frame-rate-limit"] });
try {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  page.setDefaultTimeout(600_000);
  await page.addInitScript(addStopwatch);
  await page.goto(server.url);
  const show = (name) => page.getByRole("tab", { name }).click();
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  const timeSlider = async (name) => {
    await show("Tune");
    await page.locator("main[data-revision]").waitFor();
    const times = (await page.evaluate(moveSlider, WARM_UP + MOVES)).slice(WARM_UP);
    report(
      `slider to painted frame, ${name}`,
      times.map(({ painted }) => painted),
    );
    report(
      "  of which until the answer is in the page",
      times.map(({ ready }) => ready),
    );
  };

  await writePlan(page, plan(GRID));
  await timeSlider("idle");

  await show("Verify");
  await press("Run campaign");
  await page.getByRole("region", { name: "Results" }).waitFor();
  const maps = [];
  for (let i = 0; i < MAPS; i += 1) {
    maps.push((await page.evaluate(openMap)).painted);
    await show("Verify");
  }
  report("300 x 300 pass map, asked for to painted", maps);

  await writePlan(page, plan(ENDLESS));
  await press("Run campaign");
  await page.getByText(/^[1-9][\d,]* of [\d,]+ runs$/).waitFor();
  await timeSlider("during a sweep");
  await show("Verify");
  // The figures count only if the sweep is still running.
  await page.getByRole("progressbar").waitFor();
  await press("Stop");
} finally {
  await browser.close();
  await server.stop();
}
