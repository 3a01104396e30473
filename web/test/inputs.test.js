import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pipeline } from "./pipeline.js";
import {
  drawn,
  durations,
  folder,
  needsShared,
  root,
  save,
  shared,
  view,
  viewReport,
  weft,
  words,
} from "./support.js";

async function search(page, text) {
  await page.fill(".timeline input", text);
  await page.keyboard.press("Enter");
  return words(page, ".details");
}

test("names stay text", () => {
  const name = `</script><img src=x onerror="alert('x')"><!-- {0} \\ & \n\u2028 卷积`;
  const events = [
    { ph: "M", name: "process_name", pid: 1, args: { name } },
    { ph: "M", name: "thread_name", pid: 1, tid: 2, args: { name } },
    { ph: "C", name, pid: 1, ts: 0, args: { [name]: 1 } },
    { ph: "X", name: "bad BYTES", pid: 1, tid: 2, ts: 0, dur: 1 },
    { ph: "X", name: "__proto__", pid: 1, tid: 2, ts: 2, dur: 1 },
  ];
  for (let i = 1; i < 20; i++) {
    events.push({
      ph: "X",
      name,
      cat: name,
      pid: 1,
      tid: 2,
      ts: 100 * i,
      dur: i === 9 ? 90 : 10,
      args: { [name]: name },
    });
  }
  const [head, tail] = JSON.stringify(events)
    .split("BYTES")
    .map((part) => Buffer.from(part));
  const trace = save("<b>'a\".json", Buffer.concat([head, Buffer.from([0xff]), tail]));
  return viewReport(trace, async (page) => {
    assert.equal(await page.title(), `${trace} · Weft`);
    assert.equal(await page.locator(".stream h3").textContent(), name);
    assert.deepEqual((await durations(page)).map((row) => row.name).sort(), [
      name,
      "__proto__",
      "bad \ufffd",
    ]);
    await search(page, "onerror");
    assert.equal(await words(page, ".matches"), "row 1 of 3");
    for (let i = 0; i < 4; i++) await page.keyboard.press("Enter");
    assert.equal(await page.locator(".details dd").last().textContent(), name);
    assert.equal(await page.locator("img, main b:not(.life b)").count(), 0);
  });
});

test("an empty trace says so, alone and in a comparison", async () => {
  const empty = save("empty.json", "[]");
  await viewReport(empty, async (page) =>
    assert.equal(await words(page, "h1"), "This trace is empty"),
  );
  weft("diff", empty, save("trace.txt", pipeline()), "-o", "diff.html");
  await view("diff.html", async (page) =>
    assert.match(await words(page, "#verdict"), /This trace is empty.*2 of 60/),
  );
});

test("a report that was cut short says so", () => {
  weft("convert", save("trace.txt", pipeline()), "-o", "whole.html");
  const html = readFileSync(join(folder, "whole.html"), "utf8").replace(
    /.{40}\n<\/script>/,
    "</script>",
  );
  return view(save("cut.html", html), async (page) =>
    assert.equal(await words(page, "h1"), "This report cannot be shown"),
  );
});

test("too large a trace keeps every event around its late frames, and its figures", async () => {
  const trace = save(
    "large.txt",
    pipeline({ frames: 1500, steps: 100, slowResize: [300], slowDetect: [1200] }),
  );
  let figures;
  await viewReport(trace, async (page) => {
    figures = await durations(page);
    assert.equal(await page.locator(".banner").count(), 0);
  });
  const { stderr } = weft("convert", trace, "--report-size", "200K", "-o", "small.html");
  assert.match(stderr, /too large for one page/);
  assert.ok(statSync(join(folder, "small.html")).size <= 200 * 1024);
  await view("small.html", async (page) => {
    assert.match(await words(page, ".banner"), /too large for one page/);
    assert.deepEqual(await durations(page), figures);
    for (const frame of [300, 1200]) {
      await page.click(`.finding:has-text("Frame ${frame} ")`);
      await page.locator(".timeline canvas").press("Escape");
      await search(page, `frame ${frame}`);
      assert.match(
        await search(page, "tile"),
        new RegExp(`^tile.*frame ${frame - 1}|^tile.*frame ${frame}`),
      );
      for (let i = 0; i < 99; i++) await page.keyboard.press("Enter");
      assert.match(await words(page, ".details"), new RegExp(`^tile.*frame ${frame}$`));
    }
    await page.locator(".timeline canvas").press("Escape");
    await page.keyboard.press("0");
    assert.match(await search(page, "tile"), /^Summary of [\d,]+ events/);
    await page.click(".statistics td >> text=tile");
    assert.match(await words(page, ".series-plot .toolbar"), / of 150,000 runs/);
  });
});

test("one frame with a very long path fits too", () => {
  const long = pipeline({ frames: 1, steps: 100_000, resize: 1500e6 });
  weft("convert", save("long.txt", long), "--report-size", "250K", "-o", "long.html");
  assert.ok(statSync(join(folder, "long.html")).size <= 250 * 1024);
  return view("long.html", async (page) =>
    assert.equal(await words(page, ".path-name"), "Critical path of frame 0"),
  );
});

test("a thousand slices that all overlap are counted, though they get fewer lanes", () => {
  const events = Array.from({ length: 1000 }, (_, i) => ({
    ph: "X",
    name: "a",
    pid: 1,
    tid: 1,
    ts: i,
    dur: 5000,
  }));
  return viewReport(save("overlaps.json", JSON.stringify(events)), async (page) => {
    assert.equal((await durations(page))[0].count, 1000);
    assert.ok(await page.locator("input.short").isDisabled());
    assert.match(await words(page, ".series-plot .toolbar"), /^a 1,000 runs/);
  });
});

test("times and integers are exact, far from the origin too", () => {
  const json = `[{"ph":"X","name":"first","pid":1,"tid":1,"ts":1700000000000000,"dur":0.001},
    {"ph":"X","name":"last","pid":1,"tid":1,"ts":1700086400000000.007,"dur":4294967.299,
     "args":{"big":9007199254740993,"less":-4294967297,"real":0.1}}]`;
  return viewReport(save("far.json", json), async (page) => {
    assert.match(
      await search(page, "last"),
      /start 86400.000 000 007 s.*big 9007199254740993 less -4294967297 real 0.1$/,
    );
    assert.equal((await durations(page))[0].max, 4_294_967_299);
  });
});

/** Uses each part of the page, at every zoom. */
async function wander(page) {
  await page.locator(".timeline canvas").focus();
  for (const key of [
    "]",
    "ArrowDown",
    "ArrowDown",
    "f",
    "ArrowDown",
    "ArrowRight",
    "0",
    ..."w".repeat(12),
  ]) {
    await page.keyboard.press(key);
    await drawn(page);
  }
  assert.match(await words(page, ".details"), /start /);
}

test("a real recording names the frames and causes that explain does", () => {
  const log = execFileSync("xz", ["-dc", join(root, "tests/explain/recordings/chain.txt.xz")], {
    maxBuffer: Infinity,
  });
  const trace = save("chain.txt", log);
  const explained = weft("explain", trace).stdout.match(/^Frame \d+ took .*: .*$/gm);
  return viewReport(trace, async (page) => {
    const findings = await page
      .locator(".finding-text")
      .evaluateAll((all) => all.map((one) => one.firstChild.data));
    assert.deepEqual(findings.slice(0, explained.length), explained);
    assert.ok((await page.locator(".group span").allTextContents()).includes("CPUs"));
    await wander(page);
  });
});

test("the sample of every kind of event opens", () =>
  viewReport(join(root, "tests/data/v1.weft"), async (page) => {
    assert.match(await search(page, "report"), /comes from load/);
    await wander(page);
  }));

test("other tracers' files open", needsShared, async () => {
  const traces = readdirSync(join(shared, "traces")).filter((name) => !name.endsWith(".tsv"));
  assert.ok(traces.length > 10);
  for (const path of [...traces.map((name) => `traces/${name}`), "xrt/u55c-2022.1-opencl-hal"]) {
    await viewReport(join(shared, path), wander);
  }
});
