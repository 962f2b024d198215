// node watch.js URL TOKEN FLOW
// Keeps the flow's canvas open for as long as the server is there, so that a benchmark can show what that costs.

import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";

import { inChromium } from "../chromium.js";
import { signedInPage } from "./session.js";

const [url, token, flow] = process.argv.slice(2);

const isUp = () =>
  fetch(`${url}/healthz`).then(
    ({ ok }) => ok,
    () => false,
  );

await inChromium(async (browser) => {
  const page = await signedInPage(browser, token);
  for (const deadline = Date.now() + 60_000; !(await isUp()); await setTimeout(100)) {
    assert.ok(Date.now() < deadline, `${url} did not answer within a minute`);
  }
  try {
    await page.goto(`${url}/#/flows/${flow}`);
  } catch (error) {
    // A short run can be over by now.
    if (await isUp()) throw error;
  }
  while (await isUp()) await setTimeout(1000);
});
