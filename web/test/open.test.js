import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readFile, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { launch } from "./browser.js";
import { pipeline } from "./pipeline.js";
import { folder, needs, program, save, words } from "./support.js";

const trace = save("trace.txt", pipeline());
const noDesktop = { ...process.env, BROWSER: "", DISPLAY: "", WAYLAND_DISPLAY: "" };

/** Runs `check` while `weft open` serves, and expects Ctrl-C to end it well. */
async function serve(options, variables, check) {
  const server = spawn(program, ["open", trace, ...options], {
    cwd: folder,
    env: { ...noDesktop, ...variables },
  });
  const closed = once(server, "close");
  let said = "";
  server.stderr.on("data", (text) => (said += text));
  try {
    const [line] = await Promise.race([once(server.stdout, "data"), closed]);
    assert.match(String(line), /^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{24}\/\n$/, said);
    await check(String(line).trim(), server.pid);
  } finally {
    server.kill("SIGINT");
  }
  assert.deepEqual(await closed, [0, null]);
  return said;
}

/** The browser can reach nothing but the two addresses. */
async function browse(address, other, check) {
  const browser = await launch();
  try {
    const page = await browser.newPage({
      viewport: { width: 1400, height: 800 },
      serviceWorkers: "block",
    });
    await page.route(
      (url) => ![new URL(address).origin, other].includes(url.origin),
      (route) => route.abort(),
    );
    await check(page);
  } finally {
    await browser.close();
  }
}

test("without a browser it prints the address, which is on loopback alone", async () => {
  const said = await serve([], {}, async (address, pid) => {
    const sockets = execFileSync("ss", ["-Hltunp"], { encoding: "utf8" }).split("\n");
    const own = sockets.filter((line) => line.includes(`pid=${pid},`));
    assert.deepEqual(
      own.map((line) => line.split(/\s+/)[4]),
      [new URL(address).host],
    );
    await browse(address, "", async (page) => {
      for (let visit = 0; visit < 2; visit++) {
        await page.goto(address);
        assert.equal(await words(page, "h1"), "2 of 60 frames missed the 10.0 ms deadline");
      }
    });
  });
  assert.match(said, /open that in a browser/);
});

test("it serves nothing but the page, and that only under its secret path", () =>
  serve([], {}, async (address) => {
    for (const path of ["/", "trace.txt", "../trace.txt", "trace.pftrace"]) {
      assert.equal((await fetch(new URL(path, address))).status, 404, path);
    }
    const taken = spawnSync(program, ["open", trace, "--port", new URL(address).port], {
      cwd: folder,
      env: noDesktop,
    });
    assert.equal(taken.status, 1);
    assert.match(String(taken.stderr), /cannot listen on 127.0.0.1:\d+: Address already in use/);
  }));

test("it starts the user's browser with the address, or says why not", async () => {
  const browser = join(
    folder,
    save("my browser", '#!/bin/sh\necho "$@" >"$0.tmp"; mv "$0.tmp" "$0.said"\n'),
  );
  chmodSync(browser, 0o755);
  await serve([], { BROWSER: browser }, async (address) => {
    while (!existsSync(`${browser}.said`)) await sleep(20);
    assert.equal(readFileSync(`${browser}.said`, "utf8"), `${address}\n`);
  });
  const said = await serve([], { BROWSER: "no-such-browser" }, (address) => fetch(address));
  assert.match(said, /cannot start no-such-browser.*\n.*open that in a browser/);
});

const installed = process.env.WEFT_PERFETTO_UI_DIR ?? "";

test(
  "--perfetto hands the trace to the real Perfetto UI",
  needs(installed, "no Perfetto UI; it needs micromamba"),
  async () => {
    const files = execFileSync("find", [installed, "-name", "web_dist", "-print", "-quit"], {
      encoding: "utf8",
    }).trim();
    const types = {
      ".html": "text/html",
      ".js": "text/javascript",
      ".css": "text/css",
      ".wasm": "application/wasm",
    };
    const ui = createServer((request, response) => {
      const path = new URL(request.url, "http://127.0.0.1").pathname.replace(/\/$/, "/index.html");
      readFile(join(files, path), (error, bytes) =>
        response
          .writeHead(error ? 404 : 200, { "content-type": types[extname(path)] ?? "text/plain" })
          .end(bytes),
      );
    });
    await once(ui.listen(0, "127.0.0.1"), "listening");
    const origin = `http://127.0.0.1:${ui.address().port}`;
    try {
      await serve(["--perfetto-ui", origin], {}, (address) =>
        browse(address, origin, async (page) => {
          await page.goto(address);
          await page
            .frameLocator("iframe")
            .getByText("npu", { exact: true })
            .first()
            .waitFor({ timeout: 120_000 });
        }),
      );
    } finally {
      ui.close();
    }
  },
);

test("--perfetto names Perfetto's own address, and says so when that does not answer", () =>
  serve(["--perfetto"], {}, (address) =>
    browse(address, "", async (page) => {
      await page.clock.install();
      await page.goto(address);
      assert.equal(await page.locator("iframe").getAttribute("src"), "https://ui.perfetto.dev");
      while (!(await page.locator("p").count())) await page.clock.runFor(5000);
      assert.match(await words(page, "p"), /does not answer/);
    }),
  ));
