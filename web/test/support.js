// Reports as their readers meet them: made by `weft`, and opened from a file.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { launch } from "./browser.js";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const shared = join(root, "../shared/data");
export const program = process.env.WEFT ?? join(root, "build/dev/bin/weft");
export const folder = mkdtempSync(join(tmpdir(), "weft-browser-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

/** For a test's options. On a user's machine it skips; in CI it runs, and fails. */
export function needs(path, reason) {
  return { skip: !existsSync(path) && !process.env.CI && reason };
}

export const needsShared = needs(shared, "../shared/data is missing");

export function weft(...words) {
  const outcome = spawnSync(program, words, { cwd: folder, encoding: "utf8", maxBuffer: Infinity });
  assert.equal(outcome.status, 0, outcome.stderr);
  return outcome;
}

export function save(name, content) {
  writeFileSync(join(folder, name), content);
  return name;
}

/** Runs `check` on the page, which must neither complain nor ask for anything. */
export async function view(name, check, options = {}) {
  const browser = await launch();
  try {
    const page = await browser.newPage({ viewport: { width: 1366, height: 768 }, ...options });
    const address = pathToFileURL(join(folder, name)).href;
    const trouble = [];
    page.on("console", (message) => trouble.push(message.text()));
    page.on("pageerror", (error) => trouble.push(error.stack));
    page.on("dialog", (dialog) => trouble.push(dialog.message()));
    page.on("request", (request) => request.url() === address || trouble.push(request.url()));
    await page.goto(address);
    await page.waitForSelector("h1");
    await drawn(page);
    await check(page);
    await drawn(page);
    assert.deepEqual(trouble, []);
  } finally {
    await browser.close();
  }
}

/** The same, for the report that `weft convert` makes with those words. */
export function viewReport(words, check, options) {
  weft("convert", ...[words].flat(), "-o", "report.html");
  return view("report.html", check, options);
}

export function drawn(page) {
  return page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
}

/** The nanoseconds that the timeline shows. */
export async function shownTime(page) {
  const hint = await page.locator(".range").first().getAttribute("title");
  const [from, to] = hint
    .split(" to ")
    .map((text) => 1e9 * parseFloat(text.replaceAll("\u202f", "")));
  return { from, to, span: to - from };
}

/** Where a time of a row is on screen, `down` pixels into the row. */
export async function placeOf(page, row, ts, down = 12) {
  await page.locator(".scroller").scrollIntoViewIfNeeded();
  const { from, span } = await shownTime(page);
  const canvas = await page.locator(".timeline canvas").boundingBox();
  const label = await page.locator(".row", { hasText: row }).first().boundingBox();
  return [canvas.x + ((ts - from) / span) * canvas.width, label.y + down];
}

/** The timeline's red, green and blue at a place on screen. */
export async function colourAt(page, place) {
  await drawn(page);
  return page.locator(".timeline canvas").evaluate((canvas, [x, y]) => {
    const box = canvas.getBoundingClientRect();
    // Reading the page's own canvas would make Chromium print advice.
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(canvas, Math.round(box.left - x), Math.round(box.top - y));
    return [...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)];
  }, place);
}

export function words(page, selector) {
  return page
    .locator(selector)
    .first()
    .evaluate((element) => element.innerText.replace(/\s+/g, " "));
}

/** Each row of the table of durations, with its times in nanoseconds. */
export function durations(page) {
  return page.locator(".statistics tbody tr").evaluateAll((rows) =>
    rows.map(({ cells }) => {
      const number = (text) => parseInt(text.replaceAll(",", ""));
      const [total, min, mean, p50, p99, max] = [...cells]
        .slice(3, 9)
        .map((cell) => number(cell.title));
      const [name, kind] = [cells[0].title, cells[1].textContent];
      const [count, over] = [number(cells[2].textContent), number(cells[9].textContent)];
      return { name, kind, count, total, min, mean, p50, p99, max, over };
    }),
  );
}
