// node speed.js URL TOKEN FLOW
// Prints how long the flow's canvas takes to open with an empty cache, and how smoothly it pans.

import { inChromium } from "../chromium.js";
import { signedInPage } from "./session.js";

const [url, token, flow] = process.argv.slice(2);
const OPENINGS = 7;
const FRAMES = 180;

/** Sets `drawnAt` once the frame that has the first boxes and wires is painted. */
function noteWhenDrawn() {
  new MutationObserver((_, observer) => {
    if (!document.querySelector(".react-flow__node") || !document.querySelector(".react-flow__edge")) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => (window.drawnAt = performance.now())));
  }).observe(document, { childList: true, subtree: true });
}

/** Turns the wheel once a frame, out and back, and gives how long each frame took. */
async function pan(frames) {
  const pane = document.querySelector(".react-flow__pane");
  const times = [];
  while (times.length <= frames) {
    times.push(await new Promise(requestAnimationFrame));
    const way = times.length <= frames / 2 ? 1 : -1;
    const turn = { deltaX: 8 * way, deltaY: 6 * way, clientX: 700, clientY: 400, view: window };
    pane.dispatchEvent(new WheelEvent("wheel", { ...turn, bubbles: true, cancelable: true }));
  }
  return times.slice(1).map((time, index) => time - times[index]);
}

const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(values.length * share)];
const print = (what, figures) => console.log(`  ${what.padEnd(44)} ${figures}`);

async function timePan(page, what) {
  const frames = await page.evaluate(pan, FRAMES);
  const rate = (1000 * FRAMES) / frames.reduce((sum, time) => sum + time);
  const drawn = await page.locator(".react-flow__node").count();
  print(
    `${what}, ${drawn} boxes drawn`,
    `${rate.toFixed(0)} frames a second, 95% within ${quantile(frames, 0.95).toFixed(0)} ms`,
  );
}

await inChromium(async (browser) => {
  const times = [];
  let page;
  while (times.length < OPENINGS) {
    await page?.close();
    page = await signedInPage(browser, token);
    await page.addInitScript(noteWhenDrawn);
    await page.goto(`${url}/#/flows/${flow}`);
    times.push(await (await page.waitForFunction(() => window.drawnAt)).jsonValue());
  }
  print("open, until boxes are drawn", `${quantile(times, 0.5).toFixed(0)} ms median, ${times[0].toFixed(0)} ms first`);

  await timePan(page, "pan as it opens");
  await page.emulateMedia({ reducedMotion: "reduce" });
  await page.getByRole("button", { name: "Fit to the window" }).click();
  await timePan(page, "pan the whole flow");
});
