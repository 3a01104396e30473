// measure.js REPORT.html: prints the milliseconds until the timeline is first drawn, and those of a
// redraw at the zoom where that is slowest. docs/performance.md has the method.
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { launch } from "../test/browser.js";

const LOADS = 3;
const REDRAWS = 7;

/** Times each drawing from outside. Reading a pixel makes the canvas finish its work. */
function timeDrawings() {
  const request = window.requestAnimationFrame.bind(window);
  window.drawings = [];
  window.nextRefresh = () => new Promise(request);
  window.requestAnimationFrame = (draw) =>
    request((now) => {
      const start = performance.now();
      draw(now);
      document.querySelector(".timeline canvas")?.getContext("2d").getImageData(0, 0, 1, 1);
      window.drawings.push({ took: performance.now() - start, end: performance.now() });
    });
}

/** From the whole trace down to nanoseconds, it pans to and fro at each zoom. */
async function sweep(redraws) {
  const press = async (key) => {
    dispatchEvent(new KeyboardEvent("keydown", { key }));
    await window.nextRefresh();
    return window.drawings.at(-1).took;
  };
  const medians = [];
  await press("0");
  for (let shown; shown !== document.querySelector(".range").textContent;) {
    shown = document.querySelector(".range").textContent;
    const times = [];
    for (let i = 0; i < redraws; i++) times.push(await press(i % 2 ? "a" : "d"));
    medians.push(times.sort((a, b) => a - b)[redraws >> 1]);
    for (let i = 0; i < 3; i++) await press("w");
  }
  return Math.max(...medians);
}

const browser = await launch();
const loads = [];
let page;
while (loads.length < LOADS) {
  await page?.close();
  page = await browser.newPage({ viewport: { width: 1440, height: 900 }, deviceScaleFactor: 2 });
  await page.addInitScript(timeDrawings);
  await page.goto(pathToFileURL(resolve(process.argv[2])).href);
  await page.waitForFunction(() => window.drawings.length > 1, null, { polling: 50 });
  loads.push(await page.evaluate(() => window.drawings[1].end));
}
await page.locator(".timeline").scrollIntoViewIfNeeded();
const usable = loads.sort((a, b) => a - b)[LOADS >> 1];
console.log(usable.toFixed(0), (await page.evaluate(sweep, REDRAWS)).toFixed(1));
await browser.close();
