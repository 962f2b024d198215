// What the editor's tests share. `tests/e2e/admin/editor.rs` starts the server, and passes `given` as the argument.
// With SCREENSHOTS set to a folder, every screen that a test looks at is also saved there, in both themes.

import assert from "node:assert/strict";
import { basename, join } from "node:path";
import { setTimeout } from "node:timers/promises";

import axe from "axe-core";

import { inChromium, watchForTrouble } from "../chromium.js";
import { signedInPage } from "./session.js";

export const given = JSON.parse(process.argv[2]);

const PATIENCE = 60_000;

/** Repeats `check` until it throws nothing. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE; ; await setTimeout(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Calls the API as the admin, to set a scene or to see what the editor did. */
export async function api(method, path, body) {
  const headers = { Authorization: `Bearer ${given.token}`, "Content-Type": "application/json" };
  const response = await fetch(`${given.url}api/${path}`, { method, headers, body: body && JSON.stringify(body) });
  assert.ok(response.ok, `${method} ${path} gave ${response.status}: ${await response.clone().text()}`);
  return response.json();
}

export const textOf = async (flow) => (await api("GET", `flows/${flow}`)).text;

/** A name that is text must match whole. */
export const find = (within, role, name) => within.getByRole(role, { name, exact: true });
export const press = (within, name) => find(within, "button", name).click();
export const see = (within, text) => within.getByText(text).first().waitFor();

async function seriousFaults(options) {
  const { violations } = await window.axe.run({ ...options, preload: false, resultTypes: ["violations"] });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`));
}

/** One person's browser. */
class Editor {
  constructor(page, troubles) {
    Object.assign(this, { page, troubles, keyboard: page.keyboard });
    this.canvas = page.getByLabel("Boxes and wires");
    this.inspector = find(page, "complementary", "Inspector");
    this.dock = find(page, "region", "Dock");
    this.input = find(this.dock, "region", "Input");
    this.output = find(this.dock, "region", "Output");
    this.dialog = page.getByRole("dialog").last();
  }

  box = (name) => find(this.canvas, "group", name);
  wire = (from, to) => find(this.canvas, "group", `Wire from ${from} to ${to}`);
  field = (name) => find(this.inspector, "textbox", name);

  async open(flow) {
    await this.page.goto(`${given.url}#/flows/${flow}`);
    await find(this.page, "button", "Search the flow").waitFor();
  }

  show(view) {
    return find(this.page, "navigation", "Views")
      .getByRole("link", { name: new RegExp(`^${view}`) })
      .click();
  }

  async choose(menu, item) {
    await press(this.page, menu);
    await find(this.page, "menuitem", item).click();
  }

  /** By the search, which also brings it into view. */
  async select(name) {
    await press(this.page, "Search the flow");
    await this.page.getByPlaceholder("Find by name").fill(name);
    await this.page
      .getByRole("listbox")
      .getByRole("option", { name: new RegExp(`^${name}\\b`) })
      .click();
    await this.inspector.getByRole("tab", { name: "Settings" }).waitFor();
  }

  async selectWire(from, to) {
    await this.wire(from, to).press("Enter");
    await find(this.dock, "tab", "Tap").waitFor();
  }

  async apply() {
    await press(this.inspector, "Apply");
    await this.inspector.getByText(/changes? not applied/).waitFor({ state: "detached" });
  }

  async set(field, value) {
    await this.field(field).fill(value);
    await this.apply();
  }

  /** Chromium logs every refused request, and `act` must cause just one. */
  async expectRefusal(status, act) {
    await act();
    const isExpected = (trouble) =>
      trouble.startsWith(`Failed to load resource: the server responded with a status of ${status}`);
    await eventually(() => assert.ok(this.troubles.some(isExpected), `no request got ${status}`));
    this.troubles.splice(this.troubles.findIndex(isExpected), 1);
  }

  /** Checks what is on the screen, in both themes. What is fading in or out gets time to finish. */
  async look(name) {
    const { page } = this;
    if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
    for (const [theme, options] of [["dark", { runOnly: ["color-contrast", "link-in-text-block"] }], ["light"]]) {
      await page.emulateMedia({ colorScheme: theme });
      await page.locator(`html[data-theme=${theme}]`).waitFor();
      await eventually(async () => assert.deepEqual(await page.evaluate(seriousFaults, options), [], name));
      await this.photograph(`${name}-${theme}`);
    }
    const overflow = await page.evaluate(() => {
      const { scrollWidth, scrollHeight } = document.documentElement;
      return [scrollWidth - innerWidth, scrollHeight - innerHeight];
    });
    assert.deepEqual(overflow, [0, 0], `${name} is larger than the window`);
    assert.deepEqual(this.troubles, []);
  }

  async photograph(name) {
    const { SCREENSHOTS } = process.env;
    const file = `${basename(process.argv[1], ".js")}-${name.replaceAll(" ", "-")}.png`;
    if (SCREENSHOTS) await this.page.screenshot({ path: join(SCREENSHOTS, file) });
  }
}

/** `test` gets a function that opens an editor, signed in with a token if it is given one. */
export function checkEditor(test) {
  return inChromium(async (browser) => {
    const editors = [];
    async function newEditor(token) {
      const page = await signedInPage(browser, token, { reducedMotion: "reduce" });
      page.setDefaultTimeout(PATIENCE);
      editors.push(new Editor(page, await watchForTrouble(page, new URL(given.url))));
      return editors.at(-1);
    }
    try {
      await test(newEditor);
    } catch (error) {
      for (const [index, editor] of editors.entries()) {
        if (editor.page.isClosed()) continue;
        console.error(editor.troubles, await editor.page.locator("body").ariaSnapshot());
        await editor.photograph(`failed-${index}`);
      }
      throw error;
    }
    editors.forEach(({ troubles }) => assert.deepEqual(troubles, []));
  });
}
