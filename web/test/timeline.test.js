import assert from "node:assert/strict";
import { test } from "node:test";
import { MS, PERIOD, pipeline } from "./pipeline.js";
import { colourAt, placeOf, save, shownTime, viewReport, words } from "./support.js";

const thread = "app/7/camera/8";
const more = [
  [
    406 * MS,
    `log track_id=thread/${thread} source=app level=error message="Sensor timeout before frame 450"`,
  ],
  [
    610 * MS,
    `loss source="thread camera" dur=${8 * MS} events=12 reason=buffer_full utid=${thread}`,
  ],
];
const trace = [save("trace.txt", pipeline({ more })), "--frame", "20"];
const SLOW = 20 * PERIOD;

function assertNear(actual, expected, slack) {
  assert.ok(Math.abs(actual - expected) <= slack, `${actual} is not about ${expected}`);
}

test("W, A, S and D zoom and pan", () =>
  viewReport(trace, async (page) => {
    const start = await shownTime(page);
    const after = async (key) => {
      await page.keyboard.press(key);
      return shownTime(page);
    };
    assertNear((await after("w")).span, start.span / 1.25, 2);
    assertNear((await after("s")).from, start.from, 2);
    assert.ok((await after("d")).from > start.from + start.span / 20);
    assertNear((await after("a")).from, start.from, 2);
    const all = await after("0");
    assert.ok(all.from <= 0 && all.to >= 60 * PERIOD);
  }));

test("the wheel zooms about the pointer, a drag pans, and one with Shift zooms", () =>
  viewReport(trace, async (page) => {
    const [x, y] = await placeOf(page, "core0", SLOW + 4 * MS);
    const start = await shownTime(page);
    await page.mouse.move(x, y);
    await page.keyboard.down("Control");
    await page.mouse.wheel(0, -100);
    await page.keyboard.up("Control");
    await page.waitForFunction(
      () => document.querySelector(".range").textContent !== "19.5 ms in view",
    );
    assert.ok((await shownTime(page)).span < 0.7 * start.span);
    assertNear((await placeOf(page, "core0", SLOW + 4 * MS))[0], x, 2);

    const drag = async (from, to) => {
      await page.mouse.move(from, y);
      await page.mouse.down();
      await page.mouse.move(to, y, { steps: 3 });
      await page.mouse.up();
    };
    await drag(x, x + 100);
    assertNear((await placeOf(page, "core0", SLOW + 4 * MS))[0], x + 100, 2);

    const [end] = await placeOf(page, "core0", SLOW + 6 * MS);
    await page.keyboard.down("Shift");
    await drag(x + 100, end);
    assertNear((await shownTime(page)).from, SLOW + 4 * MS, MS / 20);
    assertNear((await shownTime(page)).to, SLOW + 6 * MS, MS / 20);
  }));

test("a click gives a slice's details, and a task's life from create to release", () =>
  viewReport(trace, async (page) => {
    await page.mouse.click(...(await placeOf(page, "camera", SLOW + 5 * MS, 18)));
    assert.match(
      await words(page, ".details"),
      /^resize.* duration 12.0 ms .*frame 20 rows 20 layout nhwc$/,
    );

    // The line from the host to the engine passes through the heading between them.
    const between = await placeOf(page, "core0", SLOW + 12 * MS, -6);
    const before = await colourAt(page, between);
    await page.mouse.click(...(await placeOf(page, "core0", SLOW + 13 * MS)));
    const stages = await page.locator(".life b").allTextContents();
    assert.deepEqual(stages, ["create", "submit", "start", "wait", "finish", "done", "release"]);
    assert.equal(await words(page, ".life li:last-child"), "release +3.00 ms camera");
    assert.notDeepEqual(await colourAt(page, between), before);
  }));

test("arrow keys walk along a row and across rows", () =>
  viewReport(trace, async (page) => {
    await page.mouse.click(...(await placeOf(page, "core0", SLOW + 13 * MS)));
    await page.keyboard.press("ArrowRight");
    assert.match(await words(page, ".details"), /row core0 frame 21/);
    assert.ok((await shownTime(page)).to > 21 * PERIOD + 2 * MS);
    await page.keyboard.press("ArrowUp");
    assert.match(await words(page, ".details"), /^resize/);
  }));

test("search counts names, arguments and logs in any case, and steps through them in time", () =>
  viewReport(trace, async (page) => {
    const find = async (text) => {
      await page.fill(".timeline input", text);
      return words(page, ".matches");
    };
    assert.equal(await find(" RESIZE"), "60 matches");
    await page.keyboard.press("Enter");
    await page.keyboard.press("Enter");
    assert.equal(await words(page, ".matches"), "22 of 60");
    assert.match(await words(page, ".details"), /frame 21 rows 21/);
    await page.keyboard.press("Shift+Enter");
    assert.equal(await words(page, ".matches"), "21 of 60");

    assert.equal(await find("nhwc"), "60 matches");
    assert.equal(await find("wasd"), "No matches");
    assert.equal(await find("sensor time"), "1 match");
    assert.equal(await find("frame 45"), "1 match");
    await page.keyboard.press("Enter");
    assert.match(await words(page, ".cause-card"), /^Frame 45 /);
  }));

test("groups close, and search opens the one that it needs", () =>
  viewReport(trace, async (page) => {
    const groups = await page.locator(".group span").allTextContents();
    assert.deepEqual(groups, ["Frames", "app", "npu", "Counters", "Logs"]);
    await page.click(".group:has-text('Logs')");
    assert.equal(await page.locator(".row").count(), 4);
    await page.fill(".timeline input", "sensor");
    await page.keyboard.press("Enter");
    assert.equal(await page.locator(".row").count(), 5);
    assert.match(await words(page, ".details"), /^Sensor timeout.*log · error/);
  }));

test("search finds a row by its name, and brings the timeline on screen", () =>
  viewReport(trace, async (page) => {
    await page.locator(".group:has-text('Counters')").press("Enter");
    await page.evaluate(() => scrollTo(0, 0));
    await page.keyboard.type("/POOL");
    assert.equal(await words(page, ".matches"), "1 row");
    await page.keyboard.press("Enter");
    assert.equal(await words(page, ".row.found"), "pool app");
    assert.ok((await page.locator(".keys").boundingBox()).y < 768);
  }));

test("the critical path underlines the thread and then the engine", () =>
  viewReport(trace, async (page) => {
    const under = async (row, ts) => {
      const { height } = await page.locator(".row", { hasText: row }).first().boundingBox();
      return colourAt(page, await placeOf(page, row, ts, height - 3));
    };
    assert.deepEqual(await under("camera", SLOW + 5 * MS), [0x42, 0x57, 0xc9]);
    assert.deepEqual(await under("core0", SLOW + 13 * MS), [0x0d, 0x7f, 0x83]);
    assert.deepEqual(await under("core0", SLOW + 5 * MS), [0xff, 0xff, 0xff]);
  }));

test("a loss is named in the verdict, and shaded on its thread alone", () =>
  viewReport([trace[0], "--frame", "30"], async (page) => {
    assert.match(await words(page, ".trust"), /^Events were lost.*12 events.*larger --buffer/);
    for (let i = 0; i < 9; i++) await page.keyboard.press("s");
    const [red, , blue] = await colourAt(page, await placeOf(page, "camera", 616 * MS, 25));
    assert.ok(red > blue + 10);
    assert.deepEqual(await colourAt(page, await placeOf(page, "core0", 616 * MS)), [255, 255, 255]);
  }));

test("a counter gives its value under the pointer", () =>
  viewReport(trace, async (page) => {
    await page.mouse.move(...(await placeOf(page, "pool", SLOW + 5 * MS)));
    assert.match(await words(page, ".tooltip"), /^20.5 /);
  }));

test("the theme follows the system and the button, on the canvas too", () =>
  viewReport(
    trace,
    async (page) => {
      const ground = async () => colourAt(page, await placeOf(page, "core0", SLOW + 5 * MS));
      assert.deepEqual(await ground(), [0x19, 0x1c, 0x23]);
      await page.click("header button");
      assert.deepEqual(await ground(), [0xff, 0xff, 0xff]);
    },
    { colorScheme: "dark" },
  ));
