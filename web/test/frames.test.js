import assert from "node:assert/strict";
import { test } from "node:test";
import { MS, PERIOD, pipeline } from "./pipeline.js";
import { drawn, save, shownTime, view, viewReport, weft, words } from "./support.js";

const trace = save("trace.txt", pipeline());

/** Where a frame is in the plot, which has frames 0 to 59. */
async function pointOf(page, frame, height = 0.1) {
  await page.locator(".frames .u-over").scrollIntoViewIfNeeded();
  const plot = await page.locator(".frames .u-over").boundingBox();
  return [plot.x + (plot.width * frame) / 59, plot.y + plot.height * height];
}

test("the verdict comes first, with each incident and what limits trust", () =>
  viewReport(trace, async (page) => {
    assert.equal(
      await words(page, "main > :first-child h1"),
      "2 of 60 frames missed the 10.0 ms deadline",
    );
    const findings = await page.locator(".finding-text").allTextContents();
    assert.deepEqual(findings.sort(), [
      "Frame 20 took 15.0 ms (+10.0 ms): resize took longer.",
      "Frame 45 took 15.0 ms (+10.0 ms): detect ran longer on npu.",
    ]);
    assert.match(await words(page, ".trust"), /^Usable, with limits.*no scheduler data/);
    assert.equal(await page.locator(".histogram .bin").count(), 2);
  }));

test("a click on a late frame gives its cause against a typical one, and moves the timeline", () =>
  viewReport(trace, async (page) => {
    for (const [frame, cause] of [
      [45, /^device detect ran longer on npu 13.0 ms 3.00 ms \+10.0 ms/],
      [20, /^slice resize took longer on camera.* 12.0 ms 2.00 ms \+10.0 ms/],
    ]) {
      await page.mouse.click(...(await pointOf(page, frame)));
      assert.match(await words(page, ".causes tbody tr"), cause);
      assert.equal(await words(page, ".bars"), "This frame 15.0 ms Typical 5.00 ms");
      assert.equal(await words(page, ".path-name"), `Critical path of frame ${frame}`);
      const { from, to, span } = await shownTime(page);
      assert.ok(from < frame * PERIOD && to > frame * PERIOD + 15 * MS && span < 30 * MS);
    }
  }));

test("a frame that was on time has its causes too, and none is said to have run longer", () =>
  viewReport(trace, async (page) => {
    await page.mouse.click(...(await pointOf(page, 33, 0.7)));
    const card = await words(page, ".cause-card");
    assert.match(card, /^Frame 33 took 5.00 ms \(\+0 ns\), which is about typical/);
    assert.doesNotMatch(card, /longer/);
  }));

test("a drag zooms the plot, and picks nothing", () =>
  viewReport(trace, async (page) => {
    const before = await words(page, ".cause-card");
    await page.mouse.move(...(await pointOf(page, 30)));
    await page.mouse.down();
    await page.mouse.move(...(await pointOf(page, 40)), { steps: 4 });
    await page.mouse.up();
    await drawn(page);
    assert.equal(await words(page, ".cause-card"), before);
    await page.mouse.click(...(await pointOf(page, 29.5, 0.5)));
    assert.match(await words(page, ".cause-card"), /^Frame 35 /);
    await page.click(".frames >> text=Reset zoom");
    await page.mouse.click(...(await pointOf(page, 10, 0.7)));
    assert.match(await words(page, ".cause-card"), /^Frame 10 /);
  }));

test("the keyboard reaches a finding, the next late frame and its neighbours", () =>
  viewReport(trace, async (page) => {
    while (!(await page.locator(".finding:focus", { hasText: "Frame 45" }).count()))
      await page.keyboard.press("Tab");
    for (const [key, frame] of [
      ["Enter", 45],
      ["]", 20],
      ["[", 45],
    ]) {
      await page.keyboard.press(key);
      assert.match(await words(page, ".cause-card"), new RegExp(`^Frame ${frame} `));
    }
    await page.locator(".frames .plot-area").press("ArrowRight");
    assert.match(await words(page, ".cause-card"), /^Frame 46 /);
  }));

test("--deadline and --frame choose what is explained", async () => {
  await viewReport([trace, "--deadline", "20ms"], async (page) => {
    assert.equal(await words(page, "h1"), "None of 60 frames missed the 20.0 ms deadline");
  });
  await viewReport([trace, "--frame", "7"], async (page) => {
    assert.equal(await words(page, "h1"), "2 of 60 frames missed the 10.0 ms deadline");
    assert.match(await words(page, ".cause-card"), /^Frame 7 /);
  });
});

test("--frame leaves the verdict as it is, without a deadline too", () =>
  viewReport([save("free.txt", pipeline({ deadline: 0 })), "--frame", "7"], async (page) => {
    assert.equal(await words(page, "h1"), "2 of 60 frames were late");
  }));

test("a frame that a window cuts raises no doubt about operators", () => {
  const { stderr } = weft(
    "explain",
    save("tiles.txt", pipeline({ steps: 100 })),
    "--to",
    "600.01ms",
  );
  assert.doesNotMatch(stderr, /far fewer slices/);
});

test("a frame that hangs or is dropped is in the verdict, and can be picked", () => {
  const more = [
    [600 * MS, `frame id=video/30 deadline_ns=${10 * MS} status=incomplete`],
    [610 * MS, "frame id=video/31 dur=0 status=dropped"],
    [2600 * MS, "counter track_id=counter/app/7/mem/pool value=0"],
  ];
  const hung = save("hung.txt", pipeline({ frames: 30, slowResize: [], more }));
  const finding =
    "Frame 30 never ended, though the trace goes on for 2.00 s; nothing in the trace says why.";
  assert.ok(weft("explain", hung).stdout.includes(finding));
  return viewReport(hung, async (page) => {
    assert.equal(await words(page, "h1"), "1 of 32 frames was dropped, and 1 never ended");
    assert.equal(await words(page, ".finding-text"), finding);
    assert.ok((await shownTime(page)).span > 2000 * MS);
    await page.mouse.click(...(await pointOf(page, 59, 0)));
    assert.match(await words(page, ".cause-card"), /^Frame 31 was dropped/);
  });
});

test("diff leads with late frames when nothing else has changed", () => {
  const calm = save("calm.txt", pipeline({ frames: 300, slowResize: [], slowDetect: [] }));
  const slowResize = Array.from({ length: 12 }, (_, i) => 25 * i + 5);
  const noisy = save("noisy.txt", pipeline({ frames: 300, slowResize, slowDetect: [] }));
  assert.match(
    weft("diff", calm, noisy).stdout,
    /^Changed: late frames of video went from 0 of 300 to 12 of 300/,
  );
  weft(
    "diff",
    calm,
    save("once.txt", pipeline({ frames: 300, slowDetect: [] })),
    "-o",
    "once.html",
  );
  return view("once.html", async (page) =>
    assert.equal(await words(page, "h1"), "Late frames went from 0 to 1"),
  );
});

test("diff shows two runs side by side", () => {
  const slower = save("new.txt", pipeline({ resize: 4 * MS, slowDetect: [] }));
  const { stdout } = weft("diff", trace, slower, "-o", "diff.html");
  return view("diff.html", async (page) => {
    assert.equal(await words(page, "h1"), stdout.split("\n")[0]);
    assert.match(
      await words(page, ".changes tbody tr:has-text('resize')"),
      /2.00 ms 4.00 ms \+2.00 ms \+100%/,
    );
    assert.deepEqual(await page.locator("#verdict .stream h3").allTextContents(), [
      "2 of 60 frames missed the 10.0 ms deadline",
      "1 of 60 frames missed the 10.0 ms deadline",
    ]);
    const [left, right] = await Promise.all(
      [0, 1].map((i) => page.locator(".timeline").nth(i).boundingBox()),
    );
    assert.ok(left.y === right.y && left.x + left.width < right.x);

    const ranges = () => page.locator(".range").allTextContents();
    const before = await ranges();
    await page.locator(".timeline canvas").nth(1).hover();
    await page.keyboard.press("w");
    const after = await ranges();
    assert.ok(after[0] === before[0] && after[1] !== before[1]);
  });
});
