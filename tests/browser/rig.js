// Gives each test the real binary, a scripted provider and a page in Chromium. A test fails if its page throws, breaks
// the content security policy or sends a request to another origin.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

import { startProvider } from "./provider.js";

const BINARY = resolve(
  fileURLToPath(new URL("../..", import.meta.url)),
  process.env.BINARY || "target/debug/thinktwice",
);
const PATIENCE_MS = 30_000;

let browser;

before(async () => {
  const executablePath = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  assert.ok(executablePath, "there is no chromium on PATH: install it");
  assert.ok(existsSync(BINARY), `there is no ${BINARY}: build it, or set BINARY`);
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
});

after(() => browser?.close());

/** Waits until `condition` holds. */
export async function until(what, condition) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `gave up waiting until ${what}`);
    await sleep(25);
  }
}

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

/** In an empty folder and a bare environment, so that nobody's own settings or keys are used. */
async function startServer(context, settings, toml) {
  const [folder, address] = [mkdtempSync(join(tmpdir(), "thinktwice-browser-")), `127.0.0.1:${await freePort()}`];
  writeFileSync(join(folder, "thinktwice.toml"), toml);
  const env = { PATH: process.env.PATH, HOME: folder, THINKTWICE_MODEL: "scripted", ...settings };
  const server = spawn(BINARY, ["--listen", address], { cwd: folder, env, stdio: ["ignore", "ignore", "pipe"] });
  const exit = once(server, "exit");
  let log = "";
  server.stderr.on("data", (text) => (log += text));
  context.after(async () => {
    server.kill("SIGKILL");
    await exit;
    rmSync(folder, { recursive: true });
  });
  await until("the server listens", () => {
    assert.equal(server.exitCode, null, log);
    return fetch(`http://${address}/healthz`).then(
      (response) => response.ok,
      () => false,
    );
  });
  return `http://${address}`;
}

/** `script` is the provider's, `settings` and `toml` are the server's, and `device` holds Playwright's page options. */
export function browserTest(name, { script = () => "The answer is 50.", settings, toml = "", device }, body) {
  test(name, async (context) => {
    const provider = await startProvider(context, script);
    const origin = await startServer(context, { OPENAI_BASE_URL: provider.url, ...settings }, toml);
    const page = await browser.newPage({ permissions: ["clipboard-read", "clipboard-write"], ...device });
    context.after(() => page.close());
    page.setDefaultTimeout(PATIENCE_MS);
    const [faults, origins] = [[], new Set()];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on(
      "console",
      (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && faults.push(message.text()),
    );
    page.on("request", (request) => request.url().startsWith("http") && origins.add(new URL(request.url()).origin));
    await body({ page, origin, calls: provider.calls, context });
    assert.deepEqual(faults, []);
    assert.deepEqual([...origins], [new URL(page.url()).origin]);
  });
}
