// How the playground shows a run's result.

import assert from "node:assert/strict";

import { browserTest } from "./rig.js";
import { field, follow, pageWidth, PHONE, press, run, texts } from "./steps.js";

const FORMATTED = String.raw`<think>Halve it.</think>**First**, \(x^2 = 1\):

~~~python
def half(x):
    return x / 2  # ${"long ".repeat(30)}
~~~

The answer is $\boxed{\frac{\sqrt{3}}{2} + a}$.`;

browserTest(
  "a reply is formatted, in the answer, the votes and the cards",
  { script: () => FORMATTED, device: PHONE },
  async ({ page, origin }) => {
    await page.goto(`${origin}/#bon/best_of_n`);
    await run(page);
    for (const place of [".result .head", ".votes", ".result > .prose", ".chosen .prose"])
      assert.ok(await page.locator(`${place} math mfrac msqrt`).isVisible(), place);
    const reply = page.locator(".result > .prose");
    assert.equal(await reply.locator("strong").innerText(), "First");
    assert.match(await reply.locator("pre").innerText(), /^def half\(x\):\n {4}return/);
    assert.match(await reply.locator("pre").evaluate((code) => getComputedStyle(code).fontFamily), /monospace/);
    assert.doesNotMatch(await reply.innerText(), /Halve it|think|\\|\*/);
    await reply.getByText("Reasoning").click();
    assert.ok(await reply.getByText("Halve it.").isVisible());
    assert.equal(await pageWidth(page), PHONE.viewport.width);
  },
);

const MARKUP = `<script>document.title = "ran"</script>

<img src="x" onerror="document.title = 'ran'"> <b>bold</b> [go](javascript:alert(1)) ![see](http://127.0.0.1:1/a.png)`;

browserTest("markup in a reply stays text", { script: () => MARKUP }, async ({ page, origin }) => {
  const response = await page.goto(`${origin}/#any`);
  assert.match(response.headers()["content-security-policy"], /default-src 'none'; script-src 'self';/);
  for (const id of ["bon/best_of_n", "reflexion/refine", "games/riddle"]) {
    await field(page, "Function").selectOption(id);
    await run(page);
    const shown = await texts(page, "#output .prose");
    assert.ok(shown.length >= 3 && shown.every((text) => text.includes("<script>")), `${id}: ${shown}`);
    assert.equal(await page.locator("#output :is(script, img, .prose b, a:not([href^=http]))").count(), 0);
  }
  assert.equal(await page.title(), "thinktwice playground");
});

function judgeFailsTheFirst({ messages }, place) {
  if (!JSON.stringify(messages).includes("Be kind")) return "The answer is 50.";
  return place === 1 ? "Unkind.\nVERDICT: FAIL" : "Kind.\nVERDICT: PASS";
}

browserTest(
  "of identical replies, the one that passed is chosen",
  { script: judgeFailsTheFirst },
  async ({ page, origin }) => {
    await page.goto(`${origin}/#bon/best_of_n`);
    await page.getByText("More arguments").click();
    await field(page, "verifiers").fill('[{"type": "judge", "rubric": "Be kind"}]');
    // The samples are then drawn one after the other, so the first to be judged is the first card.
    await field(page, "early_stop").selectOption("true");
    await run(page);
    const [first, second] = await texts(page, ".candidate .head");
    assert.match(first, /^Candidate 1scriptedfailed/);
    assert.match(second, /^Candidate 2chosenscriptedpassed/);
  },
);

const invoice = (_, place) => JSON.stringify({ supplier: "Atelier du Port", amount_due: place === 0 ? 432 : 332 });

browserTest(
  "a disputed field comes first, and sends the result to review",
  { script: invoice, device: PHONE },
  async ({ page, origin }) => {
    await page.goto(origin);
    await follow(page, "Extract an invoice");
    await field(page, "answer_kind").waitFor();
    await run(page);
    assert.deepEqual(await texts(page, ".field-votes .disputed td"), ["/amount_due", "332", "75%", "432 × 1"]);
    assert.deepEqual(await texts(page, ".field-votes td:first-child"), ["/amount_due", "/supplier"]);
    assert.match(await page.locator(".review").innerText(), /^Needs review/);
    assert.deepEqual(await texts(page, ".figures b"), ["75%", "–", "completed"]);
    assert.equal(await pageWidth(page), PHONE.viewport.width);
  },
);

const longId = () => '{"id": 12345678901234567891}';

browserTest(
  "a long number is not rounded, and a lone sample is not called checked",
  { script: longId },
  async ({ page, origin }) => {
    await page.goto(`${origin}/#extract`);
    await field(page, "n").fill("1");
    await run(page);
    assert.deepEqual(await texts(page, ".field-votes td"), ["/id", "12345678901234567891", "100%", ""]);
    assert.match(await page.locator(".review").innerText(), /^Not checked/);
  },
);

const cascade = {
  script: ({ model }, place) => `The answer is ${model === "large" ? 50 : place}.`,
  toml: `
    [models.small]
    price = { input = 100, output = 100 }
    [models.large]
    price = { input = 1000, output = 1000 }
    [profiles.tuned]
    strategy = "cascade"
    stages = [{ model = "large" }]
    weights.calls = ["large"]
    weights.models = [{ model = "large", vote = 2 }]
    weights.none_right = { base = 0, samples = 0, answers = 0 }
    weights.calibration = { intercept = 0, slope = 1 }`,
};

browserTest("a cascade's stages are listed, each with its own cost", cascade, async ({ page, origin }) => {
  await page.goto(`${origin}/#router/cascade`);
  await field(page, "stages").fill('[{"model": "small", "n": 2}, {"model": "large"}]');
  await run(page);
  assert.deepEqual(await texts(page, ".stages td"), [
    ...["0 (small)", "is not accepted, with 50% support", "2 calls, 30 tokens", "$0.003"],
    ...["1 (large)", "decides, with 100% support", "1 call, 15 tokens", "$0.015"],
  ]);
  assert.deepEqual(await texts(page, "#cost, .chosen h3, .review"), [
    "$0.018",
    "Not flagged for review.",
    "Candidate 3",
  ]);
});

browserTest("a tuned profile shows its chance", cascade, async ({ page, origin }) => {
  await page.goto(`${origin}/#solve`);
  await field(page, "profile").fill("tuned");
  await run(page);
  const { output } = JSON.parse(await page.locator(".result pre").last().textContent());
  assert.ok(output.chance > 0 && output.chance < 1);
  assert.equal((await texts(page, ".figures b"))[1], `${Math.floor(output.chance * 100)}%`);
});

const embedder = { settings: { THINKTWICE_EMBEDDING_MODEL: "scripted-embedder" } };

browserTest("lessons are listed in pages, and each can be forgotten", embedder, async ({ page, origin }) => {
  for (const lesson of ["Old", "<b>Wrong</b>", "New"])
    await fetch(`${origin}/invoke/memory/add`, { method: "POST", body: JSON.stringify({ lesson, namespace: "team" }) });
  await page.goto(`${origin}/#lessons`);
  await page.getByText("No lessons here").waitFor();
  await field(page, "namespace").fill("team");
  await page.getByText("More arguments").click();
  await field(page, "limit").fill("2");
  await run(page);
  await page.getByRole("listitem").filter({ hasText: "Wrong" }).getByRole("button", { name: "Forget" }).click();
  await page.getByRole("button", { name: "Undo" }).waitFor();
  await press(page, "Show more");
  await page.getByText("Show more").waitFor({ state: "hidden" });
  assert.deepEqual(await texts(page, ".lessons .prose"), ["New", "<b>Wrong</b>", "Old"]);
  await run(page);
  assert.deepEqual(await texts(page, ".lessons .prose"), ["New", "Old"]);
  await page.getByRole("button", { name: "Forget" }).last().press("Enter");
  await page.getByRole("button", { name: "Undo" }).waitFor();
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Undo" }).waitFor({ state: "detached" });
  await run(page);
  assert.deepEqual(await texts(page, ".lessons .prose"), ["Old", "New"]);
});
