import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { chromium } from "playwright-core";

function findChromium() {
  const folders = process.env.PATH.split(delimiter);
  const paths = ["chromium", "chromium-browser"].flatMap((name) => folders.map((folder) => join(folder, name)));
  return paths.find(existsSync) ?? assert.fail("Chromium is not on PATH; see scripts/test");
}

/** Gives what `use` makes of a browser, which is then closed. */
export async function inChromium(use) {
  const browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-quic"] });
  try {
    return await use(browser);
  } finally {
    await browser.close();
  }
}

/** An inbox that has drained stops being a queue, which can happen while the page is asking for it. */
const QUEUE_HAS_GONE = /status of 404 .*\/queues\/\d+\?/;

/** Gives a list, which fills with the page's errors and its requests to any host but that of `url`. */
export async function watchForTrouble(page, url) {
  const troubles = [];
  page.on("pageerror", (error) => troubles.push(error.stack));
  page.on("console", (message) => {
    const trouble = `${message.text()} ${message.location().url}`;
    if (message.type() === "error" && !QUEUE_HAS_GONE.test(trouble)) troubles.push(trouble);
  });
  await page.route(
    (other) => other.origin !== url.origin,
    (route) => {
      troubles.push(`a request to ${route.request().url()}`);
      return route.abort();
    },
  );
  return troubles;
}

/** Runs `check` on the page whose address is the script's argument. Any trouble fails the script. */
export function checkPage(check) {
  const url = new URL(process.argv[2]);
  return inChromium(async (browser) => {
    const page = await browser.newPage({ viewport: { width: 1400, height: 850 } });
    page.setDefaultTimeout(60_000);
    const troubles = await watchForTrouble(page, url);
    await page.goto(url.href);
    await check(page, url);
    assert.deepEqual(troubles, []);
  });
}
