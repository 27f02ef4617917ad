// The playground's examples, form, key and curl command.

import assert from "node:assert/strict";

import { browserTest } from "./rig.js";
import { behindPrefix, field, follow, KEYED, pasteInShell, press, run, texts } from "./steps.js";

/** The arguments that Run sends. */
async function sent(page) {
  const [request] = await Promise.all([page.waitForRequest("**/invoke/**"), run(page)]);
  return request.postDataJSON();
}

browserTest("the page opens on a ticket, and each example runs", {}, async ({ page, origin }) => {
  await page.goto(origin);
  assert.match(await field(page, "prompt").inputValue(), /support ticket/);
  const examples = [
    ["Extract an invoice", /facture/],
    ["Solve a problem", /jacket/],
    ["Play the game", /lighthouse/],
    ["Classify a ticket", /"labels"/],
  ];
  for (const [title, subject] of examples) {
    await follow(page, title);
    await page.locator("nav [aria-current=true]", { hasText: title }).waitFor();
    assert.match(JSON.stringify(await sent(page)), subject);
  }
});

browserTest("every function's form sends its example", {}, async ({ page, origin }) => {
  const { plugins } = await (await fetch(`${origin}/plugins`)).json();
  // Some would download the embedding model.
  await page.route("**/invoke/**", (route) => route.abort());
  await page.goto(`${origin}/#any`);
  for (const plugin of plugins) {
    for (const { name, path, example } of plugin.functions) {
      await field(page, "Function").selectOption(`${plugin.name}/${name}`);
      const [request] = await Promise.all([page.waitForRequest(origin + path), run(page, "Failed")]);
      assert.deepEqual(request.postDataJSON(), example);
    }
  }
  assert.match(await page.locator("#output").getByRole("alert").innerText(), /cannot be reached/);
});

browserTest("what was typed outlasts a reload and a change of function", {}, async ({ page, origin }) => {
  await page.goto(origin);
  await field(page, "prompt").fill("Où est mon colis ?");
  await field(page, "max_calls").fill("2");
  await page.getByText("More arguments").click();
  await field(page, "seed").fill("7");
  await page.reload();
  await field(page, "Function").selectOption("router/cascade");
  assert.ok(await field(page, "seed").isVisible());
  const { prompt, seed, labels, budget } = await sent(page);
  assert.deepEqual([prompt, seed, labels.length, budget], ["Où est mon colis ?", 7, 3, { max_calls: 2 }]);

  await field(page, "Function").selectOption("games/riddle");
  assert.deepEqual((await sent(page)).budget, { max_calls: 2 });
  await field(page, "Function").selectOption("router/solve");
  assert.equal(await field(page, "prompt").inputValue(), "Où est mon colis ?");
  await press(page, "Reset");
  const restored = await sent(page);
  assert.match(restored.prompt, /support ticket/);
  assert.deepEqual([restored.n, restored.seed, restored.budget], [5, undefined, { max_calls: 2 }]);
});

browserTest("a mistake is named, even in a folded field, and costs nothing", {}, async ({ page, origin, calls }) => {
  await page.goto(`${origin}/#bon/best_of_n`);
  await page.getByText("More arguments").click();
  await field(page, "verifiers").fill("[{");
  await page.getByText("More arguments").click();
  await press(page, "Run");
  assert.match(await page.locator("textarea:focus").evaluate((control) => control.validationMessage), /must be JSON/);
  await field(page, "verifiers").fill('[{"type": "regex"}]');
  await run(page, "Failed");
  assert.match(await page.locator("#output").getByRole("alert").innerText(), /pattern/);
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
    assert.ok(await page.getByText("export THINKTWICE_KEY=your-key", { exact: true }).isVisible());
    await assert.rejects(pasteInShell(page), ({ stderr }) => stderr.includes("export THINKTWICE_KEY="));
    assert.doesNotMatch(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage])), /open-sesame/);
    assert.equal(reply.output.answer, "50");
  },
);

async function enterKey(page) {
  await field(page, "API key").fill("open-sesame");
  await press(page, "Continue");
}

browserTest(
  "after Back, the key is asked for again and the prompt is kept",
  { settings: KEYED },
  async ({ page, origin }) => {
    await page.goto(origin);
    await enterKey(page);
    await field(page, "prompt").fill("Mine");
    await follow(page, "API reference");
    await page.locator(".swagger-ui .info").waitFor();
    await page.goBack();
    await enterKey(page);
    assert.equal((await sent(page)).prompt, "Mine");
  },
);

browserTest(
  "a refusal for want of a key is gone once the key is entered",
  { settings: KEYED },
  async ({ page, origin }) => {
    await page.goto(origin);
    await enterKey(page);
    await page.route("**/invoke/**", (route) => route.fulfill({ status: 401, json: { detail: "revoked" } }), {
      times: 1,
    });
    await press(page, "Run");
    await enterKey(page);
    await page.locator("#workbench").waitFor();
    assert.deepEqual(await texts(page, "#state, #output .failure"), ["Ready"]);
    await run(page);
  },
);

browserTest("it works under a proxy's prefix", {}, async ({ page, origin, context }) => {
  await page.goto(`${await behindPrefix(context, origin)}/#bon/best_of_n`);
  await run(page);
  assert.equal((await pasteInShell(page)).reply.output.answer, "50");
  await follow(page, "API reference");
  await page.locator('[data-path="/invoke/bon/best_of_n"]').waitFor();
});
