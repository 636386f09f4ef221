// The HTML pages in headless Chromium. REWEIGHT names the binary, and CHROMIUM the browser if it is not on the PATH.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const HOSTILE = "</script><img src=x onerror=\"document.title='run'\"> & 重";
const binary = resolve(process.env.REWEIGHT ?? "target/debug/reweight");
const folder = mkdtempSync(join(tmpdir(), "reweight-"));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
});
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** @type {(words: string, ...more: string[]) => string} */
const reweight = (words, ...more) =>
  execFileSync(binary, [...words.split(" "), ...more], {
    cwd: folder,
    env: { ...process.env, XDG_CACHE_HOME: folder },
    stdio: "pipe",
  }).toString();

/** Runs `use` on a page, which may neither fail nor ask for anything. @type {(name: string, options: object, use: (page: Page) => Promise<void>) => Promise<void>} */
async function visit(name, options, use) {
  const [page, url] = [await browser.newPage(options), pathToFileURL(join(folder, name)).href];
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on(
    "request",
    (request) => request.url() !== url && !/^(data|blob):/.test(request.url()) && faults.push(request.url()),
  );
  await page.goto(url);
  if (await page.locator("#stage").count()) await page.waitForSelector("body[data-shown]");
  await use(page);
  assert.deepEqual(faults, []);
  await page.close();
}

/** The colour on the first canvas, at shares of its size. @type {(page: Page, x: number, y: number) => Promise<number[]>} */
const color = (page, x, y) =>
  page.$eval(
    "canvas",
    (c, at) => [
      ...c
        .getContext("2d")
        .getImageData(at[0] * c.width, at[1] * c.height, 1, 1)
        .data.slice(0, 3),
    ],
    [x, y],
  );
/** @type {(page: Page) => Promise<string>} */
const picture = (page) => page.$eval("canvas", (canvas) => canvas.toDataURL());
/** @type {(page: Page, ...keys: string[]) => Promise<void>} */
async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

// A picture whose every value is known: red is 4 throughout, green counts the columns, and blue is negative.
const values = Float32Array.from({ length: 3 * 48 * 32 }, (_, i) => [4, (Math.floor(i / 3) % 48) / 100, -0.25][i % 3]);
writeFileSync(join(folder, "known.pfm"), Buffer.concat([Buffer.from("PF\n48 32\n-1\n"), Buffer.from(values.buffer)]));
const SMALL = "compare --size 48x32 --spp 16 --repeat 2 --reference-spp 64 --strategies uniform,mis --crop 0,0,4,4";
reweight(`${SMALL} --image known=known.pfm -o one.html --title`, HOSTILE, "--labels", `,${HOSTILE}`);
reweight(`${SMALL} --sweep floor.roughness=0.05,0.4 -o sweep.html`);

test("the keyboard alone flips, reads a pixel and changes the exposure of real HDR values", () =>
  visit("one.html", {}, async (page) => {
    await press(page, "w", "3", "Tab", "ArrowRight", "Shift+ArrowRight");
    assert.equal(await page.textContent("#where"), "Pixel 35, 16");
    const [, mis, known] = await page.$$eval("#readout tr", (rows) =>
      rows.map((row) => [...row.cells].map((cell) => cell.textContent)),
    );
    [4, 0.35, -0.25].forEach((value, channel) =>
      assert.ok(Math.abs(known[channel + 1] / value - 1) < 0.008, known.join()),
    );
    assert.match(mis[1], /^[\d.]+ ± [\d.]+$/);
    assert.equal((await color(page, 0.5, 0.9))[0], 255);
    await press(page, ..."[[[[[[");
    assert.ok(Math.abs((await color(page, 0.5, 0.9))[0] - 188) <= 1, "4 at an eighth of the light is 0.5");

    const seen = new Set();
    for (const key of "12vef+") await press(page, key).then(async () => seen.add(await picture(page)));
    await press(page, ",");
    await page.waitForSelector("body[data-shown='0 1']");
    assert.equal(seen.add(await picture(page)).size, 7);
    assert.equal(await page.textContent("#samples-shown"), "4 a pixel");
  }));

test("the mouse wipes, and zooms and pans every pane in step", () =>
  visit("one.html", {}, async (page) => {
    const { x, y, width, height } = await page.locator("canvas").first().boundingBox();
    const drag = async (/** @type {number} */ from, /** @type {number} */ to) => {
      await page.mouse.move(x + from * width, y + height / 2);
      await page.mouse.down();
      await page.mouse.move(x + to * width, y + height / 2, { steps: 3 });
      await page.mouse.up();
    };
    const showsKnown = async () => (await color(page, 0.35, 0.05))[0] === 255;
    assert.equal(await showsKnown(), false);
    await drag(0.5, 0.2);
    assert.equal(await showsKnown(), true);
    await page.mouse.move(x + 0.51 * width, y + height / 2);
    await press(page, "+");
    await drag(0.76, 0.51);
    await page.mouse.move(x + 0.505 * width, y + height / 2);
    assert.match(await page.textContent("#where"), /^Pixel 30, /);
    await page.mouse.wheel(0, -100);
    await page.waitForFunction(() => document.getElementById("zoom-shown").textContent === "2.8×");
    await press(page, "a");
    const places = [];
    for (const canvas of await page.locator("canvas").all())
      await canvas.hover().then(async () => places.push(await page.textContent("#where")));
    assert.deepEqual([places.length, new Set(places).size], [4, 1]);
  }));

test("users' text stays text", () =>
  visit("one.html", {}, async (page) => {
    assert.deepEqual([await page.title(), await page.textContent("h1")], [HOSTILE, HOSTILE]);
    assert.equal(await page.locator("#a-choices b").nth(1).textContent(), HOSTILE);
    assert.equal(await page.locator("img[src=x]").count(), 0);
  }));

test("a phone shows a sweep without scrolling sideways, and fingers work it", () =>
  visit("sweep.html", { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true }, async (page) => {
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 360));
    await page
      .locator("canvas")
      .first()
      .tap({ position: { x: 20, y: 20 } });
    assert.equal(await page.textContent("#where"), "Pixel 2, 2");
    const { x, y } = await page.locator("canvas").first().boundingBox();
    const session = await page.context().newCDPSession(page);
    for (const [type, ...places] of [["touchStart", 60, 100], ["touchMove", 40, 120], ["touchEnd"]]) {
      await session.send("Input.dispatchTouchEvent", {
        type,
        touchPoints: places.map((at, id) => ({ x: x + at, y: y + 100, id })),
      });
    }
    await page.waitForFunction(() => document.getElementById("zoom-shown").textContent === "2×");
    const before = await picture(page);
    await page.locator("[name=row]").fill("1");
    await page.waitForSelector("body[data-shown^='1 ']");
    assert.equal(await page.textContent("#row-shown"), "floor.roughness = 0.4");
    assert.notEqual(await picture(page), before);
  }));

test("an experiment's slider shows the results at each value", () => {
  const { results } = JSON.parse(reweight("estimate tail -n 2000 --sweep shift=0:4:5 --plot tail.html --json"));
  return visit("tail.html", {}, async (page) => {
    await press(page, "Tab", "ArrowRight", "ArrowRight", "ArrowRight");
    assert.equal(await page.textContent("#shown"), "3");
    const { estimate } = results.find((result) => result.method === "is" && result.sweep.shift === 3);
    assert.ok((await page.locator("section:visible table").textContent()).includes(estimate.toPrecision(4)));
    assert.ok(
      await page
        .locator("section:visible img")
        .first()
        .evaluate((image) => image.naturalWidth > 0),
    );
  });
});
