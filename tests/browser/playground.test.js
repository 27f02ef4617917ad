// The playground, as a user meets it.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { request as forward } from "node:http";
import { promisify } from "node:util";

import { listen } from "./provider.js";
import { browserTest, until } from "./rig.js";

const NEVER = new Promise(() => {});
const KEYED = { THINKTWICE_API_KEYS: "open-sesame" };

const field = (page, name) => page.getByLabel(name, { exact: true });
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const reach = (page, state) => page.locator("#state", { hasText: state }).waitFor();
const texts = (page, selector) => page.locator(selector).allTextContents();

async function run(page, state = "Done") {
  await press(page, "Run");
  await reach(page, state);
}

/** Runs the copied command in a real shell, and gives the reply. */
async function pasteInShell(page, variables) {
  await press(page, "Copy as curl");
  await page.getByText("Copied").waitFor();
  const command = await page.evaluate(() => navigator.clipboard.readText());
  const { stdout } = await promisify(execFile)("sh", ["-c", command], {
    env: { PATH: process.env.PATH, ...variables },
  });
  return { command, reply: JSON.parse(stdout) };
}

let release;
const held = new Promise((resolve) => (release = resolve));
const threeToOne = (_, place) => (place === 3 ? { text: "The answer is 64.", then: held } : "The answer is 50.");

browserTest(
  "a strategy shows candidates and cost live, then votes and the answer",
  { script: threeToOne },
  async ({ page, origin }) => {
    await page.goto(`${origin}/#bon/best_of_n`);
    await run(page, "Running");
    await page.locator("[aria-busy=true]", { hasText: "The answer is 64." }).waitFor();
    await page.locator("#tokens", { hasText: "45" }).waitFor();
    release();
    await reach(page, "Done");
    assert.deepEqual(
      await texts(page, ".candidate h3"),
      [1, 2, 3, 4].map((place) => `Candidate ${place}`),
    );
    assert.deepEqual(await texts(page, ".votes li > :not(progress)"), ["50", "3 of 4", "64", "1 of 4"]);
    assert.deepEqual(await texts(page, ".result .answer, .chosen .answer"), ["50", "50"]);
    assert.deepEqual(await texts(page, "#calls, #tokens, #cost"), ["4", "60", "no price"]);
  },
);

browserTest("every function's form sends its example", {}, async ({ page, origin }) => {
  const { plugins } = await (await fetch(`${origin}/plugins`)).json();
  // Some would download the embedding model.
  await page.route("**/invoke/**", (route) => route.abort());
  await page.goto(origin);
  for (const plugin of plugins) {
    for (const { name, path, example } of plugin.functions) {
      await field(page, "Function").selectOption(`${plugin.name}/${name}`);
      const [request] = await Promise.all([page.waitForRequest(origin + path), run(page, "Failed")]);
      assert.deepEqual(request.postDataJSON(), example);
    }
  }
  assert.match(await page.getByRole("alert").innerText(), /cannot be reached/);
});

const review = (_, place) => ["First draft.", "Too short.", "Second draft."][place];

browserTest("a critique stands between its drafts", { script: review }, async ({ page, origin }) => {
  await page.goto(`${origin}/#reflexion/refine`);
  await run(page);
  assert.deepEqual(await texts(page, ".timeline .prose"), ["First draft.", "Too short.", "Second draft."]);
});

const byModel = ({ model }) => (model === "strong" ? "The answer is 50." : "The answer is 7.");

browserTest(
  "an escalation's candidates do not replace the first ones",
  { script: byModel },
  async ({ page, origin }) => {
    await page.goto(`${origin}/#router/solve`);
    await page.getByText("More arguments").click();
    await field(page, "k").fill("1");
    await field(page, "escalate_to").fill("strong");
    await field(page, "verifiers").fill('[{"type": "answer", "expected": 50}]');
    await run(page);
    assert.deepEqual(await texts(page, ".candidate .answer, .remark"), ["7", "Escalating to strong", "50"]);
  },
);

let breakOff;
const broken = new Promise((resolve) => (breakOff = () => resolve("break")));
const flaky = (_, place) => (place === 0 ? { text: "A false start", then: broken } : { text: "Afresh", then: NEVER });

browserTest("a retry discards the text so far", { script: flaky }, async ({ page, origin }) => {
  await page.goto(`${origin}/#bon/best_of_n`);
  await field(page, "n").fill("1");
  await run(page, "Running");
  await page.getByText("A false start").waitFor();
  breakOff();
  await page.getByText("Afresh").waitFor();
  assert.deepEqual(await texts(page, ".candidate .prose"), ["Afresh"]);
});

const game = (_, place) => ["I am grey and never forget.", "A rock?", "I carry a trunk.", "An elephant!"][place];
const phone = { viewport: { width: 360, height: 740 }, isMobile: true, colorScheme: "dark" };

browserTest("a game reads as a chat on a phone", { script: game, device: phone }, async ({ page, origin }) => {
  await page.goto(`${origin}/#games/riddle`);
  await run(page);
  assert.deepEqual(await texts(page, ".turn h3"), [
    "Père Fouras",
    "Laurent Jalabert",
    "Père Fouras",
    "Laurent Jalabert",
  ]);
  assert.deepEqual(await texts(page, ".guesser .prose"), ["A rock?", "An elephant!"]);
  assert.match(await page.locator(".result").innerText(), /elephant\s+won at guess 2/);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), phone.viewport.width);
});

const MARKUP = '<script>document.title = "ran"</script><img src="x" onerror="document.title = `ran`"> <b>bold</b>';

browserTest("markup in a reply stays text", { script: () => MARKUP }, async ({ page, origin }) => {
  const response = await page.goto(origin);
  assert.match(response.headers()["content-security-policy"], /default-src 'none'; script-src 'self';/);
  for (const id of ["bon/best_of_n", "reflexion/refine", "games/riddle"]) {
    await field(page, "Function").selectOption(id);
    await run(page);
    const shown = await texts(page, "#output .prose");
    assert.ok(shown.length >= 3 && shown.every((text) => text.includes("<script>")), `${id}: ${shown}`);
    assert.equal(await page.locator("#output :is(script, img, b)").count(), 0);
  }
  assert.equal(await page.title(), "thinktwice playground");
});

const endless = () => ({ text: "Let me think", then: NEVER });

browserTest(
  "stopping, by button or keyboard, cancels the calls upstream",
  { script: endless },
  async ({ page, origin, calls }) => {
    await page.goto(`${origin}/#bon/best_of_n`);
    await field(page, "prompt").focus();
    for (const stop of [() => press(page, "Stop"), () => page.keyboard.press("Escape")]) {
      await page.keyboard.press("Control+Enter");
      await page.locator("[aria-busy=true]").nth(3).waitFor();
      assert.equal(calls.filter((call) => !call.wasCancelled).length, 4);
      await stop();
      await reach(page, "Stopped");
      await until("every call is cancelled", () => calls.every((call) => call.wasCancelled));
      assert.equal(await page.getByText("unfinished").count(), 4);
    }
  },
);

browserTest("a mistake is named, even in a folded field, and costs nothing", {}, async ({ page, origin, calls }) => {
  await page.goto(`${origin}/#bon/best_of_n`);
  await page.getByText("More arguments").click();
  await field(page, "verifiers").fill("[{");
  await page.getByText("More arguments").click();
  await press(page, "Run");
  assert.match(await page.locator("textarea:focus").evaluate((control) => control.validationMessage), /must be JSON/);
  await field(page, "verifiers").fill('[{"type": "regex"}]');
  await run(page, "Failed");
  assert.match(await page.getByRole("alert").innerText(), /pattern/);
  assert.equal(calls.length, 0);
});

browserTest("the curl command carries any text and a 64-bit seed unchanged", {}, async ({ page, origin, calls }) => {
  const prompt = 'It\'s "$HOME", `echo a`, $(echo b) and \\n!\n\tÇa va ? 🙂';
  await page.goto(`${origin}/#bon/best_of_n`);
  await field(page, "prompt").fill(prompt);
  await page.getByText("More arguments").click();
  await field(page, "seed").fill("9007199254740993");
  await field(page, "max_calls").fill("2");
  const { command, reply } = await pasteInShell(page);
  assert.match(command, /"seed": 9007199254740993/);
  assert.equal(reply.usage.calls, 2);
  assert.equal(calls[0].body.messages.at(-1).content, prompt);
});

browserTest(
  "a key is asked for, used, and kept out of the curl command",
  { settings: KEYED },
  async ({ page, origin }) => {
    await page.goto(`${origin}/#bon/best_of_n`);
    await page.locator("#key:focus").waitFor();
    await page.keyboard.type("wrong\n");
    await page.getByText("does not know this key").waitFor();
    await page.keyboard.type("open-sesame\n");
    await run(page);
    const { command, reply } = await pasteInShell(page, { THINKTWICE_KEY: "open-sesame" });
    assert.doesNotMatch(command, /open-sesame/);
    assert.equal(reply.output.answer, "50");
  },
);

browserTest("the page says that the model is downloading until it is ready", {}, async ({ page, origin }) => {
  await page.route("**/readyz", (route) => route.fulfill({ status: 503, json: { detail: "downloading, 12%" } }));
  await page.goto(origin);
  await page.getByText("downloading, 12%").waitFor();
  await page.unroute("**/readyz");
  await page.getByText("downloading, 12%").waitFor({ state: "detached" });
});

browserTest("an unknown event and an unknown output are shown as JSON", {}, async ({ page, origin }) => {
  const body =
    'event: omen\ndata: {"birds": 3}\n\n: keep-alive\n\nevent: done\ndata: {"output": [7], "elapsed_ms": 1}\n\n';
  await page.route("**/invoke/**", (route) => route.fulfill({ contentType: "text/event-stream", body }));
  await page.goto(origin);
  await run(page);
  assert.deepEqual(
    (await texts(page, "#output pre")).map((text) => JSON.parse(text)),
    [[7], { birds: 3 }],
  );
});

browserTest("it works under a proxy's prefix", {}, async ({ page, origin, context }) => {
  const proxy = await listen(context, (request, response) => {
    if (!request.url.startsWith("/tools/llm/")) return response.writeHead(404).end();
    const onward = forward(origin + request.url.slice("/tools/llm".length), {
      method: request.method,
      headers: request.headers,
    });
    onward.on("response", (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)));
    request.pipe(onward).on("error", () => response.destroy());
  });
  await page.goto(`${proxy}/tools/llm/#bon/best_of_n`);
  await run(page);
  assert.equal((await pasteInShell(page)).reply.output.answer, "50");
  await page.getByRole("link", { name: "API reference" }).click();
  await page.locator('[data-path="/invoke/bon/best_of_n"]').waitFor();
});
