// The machine's Chromium, for the tests and the benchmark.
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

export function launch() {
  const executablePath = execSync("command -v chromium", { encoding: "utf8" }).trim();
  // It can look up no name, so it reaches nothing but what a test serves on loopback.
  return chromium.launch({
    executablePath,
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}
