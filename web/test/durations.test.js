import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { MS, pipeline } from "./pipeline.js";
import { durations, needsShared, save, shared, viewReport, words } from "./support.js";

const trace = save("trace.txt", pipeline({ steps: 2 }));

test("the table has each name's figures, and sorts and filters", () =>
  viewReport(trace, async (page) => {
    const names = async () => (await durations(page)).map((row) => row.name);
    assert.deepEqual(
      (await durations(page)).find((row) => row.name === "resize"),
      {
        name: "resize",
        kind: "scope",
        count: 60,
        total: 130 * MS,
        min: 2 * MS,
        mean: 2_166_666,
        p50: 2 * MS,
        p99: 12 * MS,
        max: 12 * MS,
        over: 1,
      },
    );
    await page.click("th >> text=Name");
    assert.deepEqual(await names(), ["core0", "detect", "resize", "tile"]);
    await page.locator("th >> text=Name").press("Enter");
    assert.deepEqual(await names(), ["tile", "resize", "detect", "core0"]);
    await page.click("th >> text=Min");
    await page.click("th >> text=Min");
    assert.deepEqual((await names()).slice(0, 2), ["tile", "resize"]);
    assert.equal(await words(page, "th[aria-sort=ascending]"), "Min");

    await page.click("text=Nodes and tasks");
    assert.deepEqual(await names(), ["detect"]);
    await page.click(".choices >> text=All");
    await page.fill(".statistics input[type=search]", "SIZ");
    assert.deepEqual(await names(), ["resize"]);
    assert.match(await words(page, ".engines tr"), /^core0 15.8% 190 ms busy 60 runs$/);
  }));

test("a row's plot is by frame, and leads to the timeline", () =>
  viewReport(trace, async (page) => {
    await page.click(".statistics td >> text=detect");
    assert.equal(await words(page, ".series-plot .toolbar"), "detect 60 runs, by frame");
    await page.locator(".series-plot .plot-area").press("End");
    await page.click("text=In frame 59: show on the timeline");
    assert.match(await words(page, ".details"), /^detect.*frame 59/);
  }));

test("the threshold comes from the command line, and can be typed", () =>
  viewReport([trace, "-t", "12.5ms"], async (page) => {
    const over = async () =>
      Object.fromEntries((await durations(page)).map((row) => [row.name, row.over]));
    assert.deepEqual(await over(), { core0: 1, detect: 1, resize: 0, tile: 0 });
    await page.fill("input.short", "2000 us");
    assert.deepEqual(await over(), { core0: 60, detect: 60, resize: 1, tile: 0 });
  }));

test("the total counts recursion once, and what has no end", () => {
  const slice = (name, ts, dur) => ({ ph: dur ? "X" : "B", name, pid: 1, tid: 1, ts, dur });
  const events = [slice("walk", 0, 900), slice("walk", 100, 500), slice("stuck", 1000)];
  return viewReport(
    save("walk.json", JSON.stringify([...events, slice("walk", 1200, 50)])),
    async (page) => {
      const [walk, stuck] = await durations(page);
      assert.deepEqual([walk.count, walk.total, walk.mean], [3, 950_000, 483_333]);
      assert.deepEqual([stuck.count, stuck.total], [0, 250_000]);
      await page.click(".statistics td >> text=stuck");
      assert.match(await words(page, ".statistics tbody tr:last-child"), /and 1 with no end/);
    },
  );
});

test("once events are lost, the page says what its shares are of", needsShared, () =>
  viewReport(
    [0, 1, 2, 3].map((part) => join(shared, `tiovx-emulated/full_${part}.bin`)),
    async (page) => {
      assert.match(await words(page, ".card:has(.engines)"), /of the 1.65 s in which no events/);
      assert.match(await words(page, ".stream"), /sets the pace, 50.0 fps/);
      await page.click("text=Repairs and guesses");
      const repairs = await words(page, ".repairs");
      assert.match(repairs, /^left out 6 ignored an end that has no begin .* guessed 324 /);
      assert.doesNotMatch(repairs, /_/);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    },
  ),
);

for (const log of ["tiovx-synthetic/pipeline.bin", "tiovx-synthetic/custom_events.bin"]) {
  test(`the figures of ${log} are TI's`, needsShared, () =>
    viewReport(join(shared, log), async (page) => {
      const table = await durations(page);
      const truths = readFileSync(join(shared, "TRUTH.tsv"), "utf8")
        .split("\n")
        .map((line) => line.split("\t"))
        .filter(([path, fact]) => path === log && fact.includes(" min/max/avg"));
      assert.ok(truths.length >= 8);
      assert.match(await words(page, ".series-plot .toolbar"), /by frame$/);
      for (const [, fact, expected] of truths) {
        const { min, max, mean, count, over } = table.find((row) =>
          fact.startsWith(`${row.name} min/`),
        );
        assert.equal(
          [min / 1e3, max / 1e3, Math.floor(mean / 1e3), count, over].join(" "),
          expected,
        );
      }
    }),
  );
}
