// One tab, worked as a user would: every click and key goes through the browser's own input.

import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { browser, PATIENCE } from "./browser.mjs";

const CONTROLS = "a, button, summary";

/**
 * Runs in the page. Scrolls to a control, and gives a point on it once it is enabled and nothing covers it.
 * @param {string} selector
 * @param {string} text How its name begins. One with exactly this name is preferred.
 */
function locate(selector, text) {
  const root = document.querySelector("dialog[open]") ?? document;
  /** @type {(element: Element) => string} */
  const nameOf = (element) => (element.ariaLabel ?? element.textContent ?? "").trim();
  const shown = [...root.querySelectorAll(selector)].filter((element) => element.checkVisibility());
  const element = shown.find((it) => nameOf(it) === text) ?? shown.find((it) => nameOf(it).startsWith(text));
  if (!element || element.ariaDisabled === "true") return null;
  const reach = () => {
    const box = element.getClientRects()[0];
    const point = { x: box.left + Math.min(box.width / 2, 20), y: box.top + box.height / 2 };
    return element.contains(document.elementFromPoint(point.x, point.y)) ? point : null;
  };
  if (!reach()) element.scrollIntoView({ block: "center" });
  return reach();
}

export class Tab {
  /** @param {import("puppeteer-core").Page} page */
  constructor(page) {
    this.page = page;
    /** Script errors and alerts, any of which fails the scenario. @type {string[]} */
    this.faults = [];
    page.on("pageerror", (error) => this.faults.push(String(error)));
    page.on("dialog", (dialog) => {
      this.faults.push(`a dialog of the browser's: ${dialog.message()}`);
      dialog.dismiss();
    });
  }

  /** It is closed when the test ends. @param {import("node:test").TestContext} test @param {string} address */
  static async open(test, address) {
    const tab = new Tab(await browser.newPage());
    test.after(() => tab.page.close());
    await tab.page.goto(address, { timeout: PATIENCE });
    await tab.shows("main > div");
    return tab;
  }

  /**
   * Waits until `find` gives something that counts as true, and returns that.
   * @template Value
   * @param {string} what
   * @param {() => Value | Promise<Value>} find
   * @returns {Promise<NonNullable<Value>>}
   */
  async until(what, find) {
    const deadline = Date.now() + PATIENCE;
    for (let wait = 20; ; wait = Math.min(250, wait * 1.5)) {
      const found = await find();
      assert.deepEqual(this.faults, []);
      if (found) return found;
      if (Date.now() > deadline)
        assert.fail(`never ${what}, at ${await this.fragment()} in:\n${(await this.text()).slice(-1200)}`);
      await pause(wait);
    }
  }

  text(selector = "body") {
    return this.page.evaluate(
      // biome-ignore lint/performance/useDomNodeTextContent: only the text that is on the screen counts.
      (wanted) => /** @type {HTMLElement | null} */ (document.querySelector(wanted))?.innerText ?? "",
      selector,
    );
  }

  /** The text of each element that matches. @param {string} selector */
  texts(selector) {
    return this.page.evaluate(
      (wanted) => [...document.querySelectorAll(wanted)].map((it) => it.textContent ?? ""),
      selector,
    );
  }

  /** @param {string} selector */
  count(selector) {
    return this.page.evaluate((wanted) => document.querySelectorAll(wanted).length, selector);
  }

  /** @param {string} text */
  sees(text, selector = "body") {
    return this.until(`saw "${text}"`, async () => (await this.text(selector)).includes(text));
  }

  /** @param {string} text */
  async lacks(text, selector = "body") {
    const all = await this.text(selector);
    assert.ok(!all.includes(text), `"${text}" is in:\n${all}`);
  }

  /** @param {string} selector */
  shows(selector) {
    return this.until(`showed ${selector}`, () => this.count(selector));
  }

  /** Waits for the action to end, with this in its notice. @param {string} text */
  async isTold(text) {
    await this.sees(text, "#notices [role=status]");
  }

  /** @param {string} selector */
  hasFocusOn(selector) {
    const matches = () => this.page.evaluate((wanted) => document.activeElement?.matches(wanted), selector);
    return this.until(`had the focus on ${selector}`, matches);
  }

  /** Waits until the element is in the window, and nothing lies over it. @param {string} selector */
  hasInSight(selector) {
    const isInSight = (/** @type {string} */ wanted) => {
      const element = document.querySelector(wanted);
      const box = element?.getClientRects()[0];
      return box && element.contains(document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2));
    };
    return this.until(`had ${selector} in sight`, () => this.page.evaluate(isInSight, selector));
  }

  /** @param {string} text */
  pointOf(text, selector = CONTROLS) {
    return this.until(`could click ${selector} "${text}"`, () => this.page.evaluate(locate, selector, text));
  }

  /** @param {string} text */
  async click(text, selector = CONTROLS) {
    const { x, y } = await this.pointOf(text, selector);
    await this.page.mouse.click(x, y);
  }

  /** @param {string} text */
  async doubleClick(text) {
    const { x, y } = await this.pointOf(text, "button");
    await this.page.mouse.click(x, y, { count: 2 });
  }

  /** @param {string} title */
  async visit(title) {
    await this.click(title, "nav a");
    await this.sees(title, "nav [aria-current]");
  }

  /** Types over the text of the field with this label. @param {string} label @param {string} text */
  async enter(label, text) {
    await this.click(label, "label, input");
    await this.page.keyboard.down("Control");
    await this.page.keyboard.press("a");
    await this.page.keyboard.up("Control");
    if (text) await this.page.keyboard.type(text);
    else await this.press("Backspace");
  }

  /** Chooses the item of a menu that begins with `start`. @param {string} label @param {string} start */
  async choose(label, start) {
    await this.click(label, "label");
    await this.page.keyboard.type(start);
  }

  /** @param {string} label */
  valueOf(label) {
    return this.page.evaluate((wanted) => {
      const controls = [
        .../** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("input, textarea, select")),
      ];
      return controls.find((it) => (it.ariaLabel ?? it.labels?.[0]?.textContent)?.startsWith(wanted))?.value;
    }, label);
  }

  /** @param {import("puppeteer-core").KeyInput[]} keys */
  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  fragment() {
    return this.page.evaluate(() => location.hash);
  }

  /** @param {string} name @param {string} value */
  hasInAddress(name, value) {
    const parameter = async () => new URLSearchParams((await this.fragment()).slice(1)).get(name);
    return this.until(`had ${name}=${value} in the address`, async () => (await parameter()) === value);
  }

  /** As if the fragment had been pasted into the address bar. @param {string} fragment */
  async goTo(fragment) {
    await this.page.evaluate((hash) => location.assign(hash), fragment);
  }

  async reload() {
    const born = await this.page.evaluate(() => performance.timeOrigin);
    await this.page.reload({ timeout: PATIENCE });
    // Firefox can report the reload as done while the old page is still there, and then going.
    const isNew = () => this.page.evaluate((old) => performance.timeOrigin !== old, born).catch(() => false);
    await this.until("got the new page", isNew);
    await this.shows("main > div");
  }

  async back() {
    await this.page.goBack({ timeout: PATIENCE });
  }

  /** @param {number} width */
  async resize(width) {
    await this.page.setViewport({ width, height: 800 });
  }

  /** How far the element's top is from the window's. @param {string} selector */
  topOf(selector) {
    return this.page.evaluate(
      (wanted) => Math.round(document.querySelector(wanted)?.getBoundingClientRect().top ?? Number.NaN),
      selector,
    );
  }
}
