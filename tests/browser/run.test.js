// The playground while a run goes on.

import assert from "node:assert/strict";

import { browserTest, until } from "./rig.js";
import { field, follow, NEVER, pageWidth, PHONE, press, reach, run, texts } from "./steps.js";

const FOUR_CARDS = [1, 2, 3, 4].map((place) => `Candidate ${place}`);

/** Holds a reply back until the test releases it. */
function hold() {
  let release;
  const promise = new Promise((resolve) => (release = resolve));
  return { promise, release };
}

const isInView = (locator) =>
  locator.evaluate((node) => {
    const { top, bottom } = node.getBoundingClientRect();
    return top >= 0 && bottom <= innerHeight;
  });

const lastSample = hold();
const threeToOne = (_, place) =>
  place === 3 ? { text: "The answer is 64.", then: lastSample.promise } : "The answer is 50.";

browserTest(
  "a strategy shows candidates and cost live, then votes and the answer",
  { script: threeToOne },
  async ({ page, origin }) => {
    await page.goto(`${origin}/#bon/best_of_n`);
    await run(page, "Running");
    await page.locator("[aria-busy=true]", { hasText: "The answer is 64." }).waitFor();
    await page.locator("#tokens", { hasText: "45" }).waitFor();
    lastSample.release();
    await reach(page, "Done");
    assert.deepEqual(await texts(page, ".candidate h3"), FOUR_CARDS);
    assert.deepEqual(await texts(page, ".votes li > :not(progress)"), ["50", "3 of 4", "64", "1 of 4"]);
    assert.deepEqual(await texts(page, ".result .head .answer, .chosen .answer"), ["50", "50"]);
    assert.deepEqual(await texts(page, "#calls, #tokens, #cost"), ["4", "60", "no price"]);
  },
);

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
    assert.deepEqual(await texts(page, ".chosen .answer"), ["50"]);
  },
);

const slowTool = hold();

function twoToolsAtOnce({ tools, messages }, place) {
  const call = (prompt) => ({
    id: prompt,
    type: "function",
    function: { name: "bon__best_of_n", arguments: JSON.stringify({ prompt, n: 2 }) },
  });
  if (place === 0) return { text: "", tool_calls: [call("Slow"), call("Fast")] };
  if (tools) return "The answer is 3.";
  return messages.at(-1).content === "Slow" ? { text: "The answer is 1.", then: slowTool.promise } : "The answer is 2.";
}

browserTest(
  "an agent's tools that run at once keep their own cards",
  { script: twoToolsAtOnce },
  async ({ page, origin }) => {
    await page.goto(`${origin}/#router/agent`);
    await run(page, "Running");
    await page.locator(".note").waitFor();
    assert.equal(await page.locator("[aria-busy=true]").count(), 2);
    slowTool.release();
    await reach(page, "Done");
    assert.deepEqual(await texts(page, ".candidate .answer"), ["1", "1", "2", "2", "3"]);
  },
);

const falseStart = hold();
const flaky = (_, place) =>
  place === 0 ? { text: "A false start", then: falseStart.promise } : { text: "Afresh", then: NEVER };

browserTest("a retry discards the text so far", { script: flaky }, async ({ page, origin }) => {
  await page.goto(`${origin}/#bon/best_of_n`);
  await field(page, "n").fill("1");
  await run(page, "Running");
  await page.getByText("A false start").waitFor();
  falseStart.release("break");
  await page.getByText("Afresh").waitFor();
  assert.deepEqual(await texts(page, ".candidate .prose"), ["Afresh"]);
});

const game = (_, place) => ["I am grey and never forget.", "A rock?", "I carry a trunk.", "An elephant!"][place];

browserTest("a game reads as a chat on a phone", { script: game, device: PHONE }, async ({ page, origin }) => {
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
  assert.equal(await pageWidth(page), PHONE.viewport.width);
});

const lastTurn = hold();
const longGame = (_, place) => ({ text: "Is it $$a$$ or $$b$$?", then: place === 9 && lastTurn.promise });

browserTest(
  "the latest turn of a long game stays in view, and then the score",
  { script: longGame },
  async ({ page, origin }) => {
    await page.setViewportSize({ width: 1280, height: 600 });
    await page.goto(origin);
    await follow(page, "Play the game");
    await run(page, "Running");
    await page.locator(".turn").nth(8).waitFor();
    await until("the latest turn is in view", () => isInView(page.locator(".turn").nth(8)));
    lastTurn.release();
    await reach(page, "Done");
    assert.equal(await page.locator(".turn").count(), 10);
    await until("the score is in view", () => isInView(page.getByText("score 0")));
    assert.ok(!(await isInView(page.locator(".turn").first())));
  },
);

const someFail = (_, place) => (place < 2 ? { text: "", then: "break" } : "The answer is 50.");

browserTest("retried samples keep their places", { script: someFail }, async ({ page, origin, calls }) => {
  await page.goto(`${origin}/#bon/best_of_n`);
  await run(page);
  assert.equal(calls.length, 6);
  assert.deepEqual(await texts(page, "#output h3"), ["Answer", "Votes", ...FOUR_CARDS]);
  assert.equal(await page.locator(".cards").count(), 1);
  assert.equal(await page.locator(".candidate", { hasText: "Tried again" }).count(), 2);
});

const silent = () => ({ text: "", then: NEVER });

browserTest(
  "slow samples wait as cards, and Stop says how many calls were made",
  { script: silent },
  async ({ page, origin, calls }) => {
    await page.goto(`${origin}/#bon/best_of_n`);
    await run(page, "Running");
    await page.locator("#calls", { hasText: "4" }).waitFor();
    assert.deepEqual(await texts(page, ".candidate .badge"), Array(4).fill("waiting"));
    await until("the calls have arrived", () => calls.length === 4);
    await press(page, "Stop");
    assert.match(await page.locator("#output").getByRole("alert").innerText(), /after 4 calls/);
    assert.deepEqual(await texts(page, "#calls"), ["4"]);
  },
);

const endless = () => ({ text: "Let me think", then: NEVER });

browserTest(
  "stopping, by button or keyboard, cancels the calls upstream",
  { script: endless },
  async ({ page, origin, calls }) => {
    await page.goto(`${origin}/#bon/best_of_n`);
    await field(page, "prompt").focus();
    for (const stop of [() => press(page, "Stop"), () => page.keyboard.press("Escape")]) {
      await page.keyboard.press("Control+Enter");
      await page.locator("[aria-busy=true]", { hasText: "Let me think" }).nth(3).waitFor();
      assert.equal(calls.filter((call) => !call.wasCancelled).length, 4);
      await stop();
      await reach(page, "Stopped");
      await until("every call is cancelled", () => calls.every((call) => call.wasCancelled));
      assert.equal(await page.getByText("unfinished").count(), 4);
    }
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
