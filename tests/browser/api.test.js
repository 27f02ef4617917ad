// The API, as a browser's own clients meet it: `EventSource` and Swagger UI.

import assert from "node:assert/strict";

import { browserTest } from "./rig.js";
import { behindPrefix, KEYED, pageWidth, PHONE } from "./steps.js";

browserTest(
  "an EventSource that is left open plays only one game",
  { script: () => "Is it a cloud?" },
  async ({ page, origin, calls }) => {
    await page.goto(origin);
    const statuses = [];
    page.on("response", (response) => response.url().includes("/games/riddle") && statuses.push(response.status()));
    const seen = await page.evaluate(() => {
      const source = new EventSource("games/riddle?word=piano&language=en&max_turns=2");
      const names = [];
      return new Promise((resolve) => {
        for (const name of ["started", "turn", "done"])
          source.addEventListener(name, () => names.push(name) > 4 && resolve(names));
        // The browser reconnects after the stream's end, and gives up only when told to.
        source.onerror = () => source.readyState === EventSource.CLOSED && resolve(names);
      });
    });
    assert.deepEqual(seen, ["started", "turn", "turn", "done"]);
    assert.deepEqual(statuses, [200, 204]);
    assert.equal(calls.length, 2);
  },
);

browserTest(
  "Swagger UI tries a function out under another host name, with a key",
  { settings: KEYED },
  async ({ page, origin, calls }) => {
    await page.goto(`${origin.replace("127.0.0.1", "localhost")}/docs`);
    await page.getByText("This server needs a key. Press Authorize and paste").waitFor();
    const operation = page.locator(".opblock", { has: page.locator('[data-path="/invoke/bon/best_of_n"]') });
    const execute = () => operation.getByRole("button", { name: "Execute" }).click();
    const reply = (status) =>
      operation.locator(".live-responses-table .response", { has: page.getByText(status, { exact: true }) });
    await operation.locator(".opblock-summary-control").click();
    await execute();
    assert.match(await reply("401").innerText(), /needs a key/);
    assert.doesNotMatch(await reply("401").innerText(), /Undocumented/i);
    const documented = operation.locator('.responses-table:not(.live-responses-table) .response[data-code="401"]');
    assert.match(await documented.innerText(), /unauthorized: The key is missing/);

    await page.locator(".auth-wrapper").getByRole("button", { name: "Authorize" }).click();
    const dialog = page.locator(".modal-ux");
    assert.match(await dialog.innerText(), /THINKTWICE_API_KEYS/);
    await dialog.getByRole("textbox").fill("open-sesame");
    await dialog.locator("button.authorize").click();
    await dialog.locator("button.btn-done").click();
    await execute();
    assert.match(await reply("200").innerText(), /"answer": "50"/);
    assert.equal(calls.length, 4);
  },
);

browserTest(
  "the reference fits a phone, and keeps a proxy's prefix",
  { device: PHONE },
  async ({ page, origin, context }) => {
    const base = await behindPrefix(context, origin);
    await page.goto(`${base}/docs`);
    const operation = page.locator(".opblock", { has: page.locator('[data-path="/invoke/bon/best_of_n"]') });
    await operation.locator(".opblock-summary-control").click();
    const [response] = await Promise.all([
      page.waitForResponse(`${base}/invoke/bon/best_of_n`),
      operation.getByRole("button", { name: "Execute" }).click(),
    ]);
    assert.equal(response.status(), 200);
    await operation.locator(".live-responses-table").waitFor();
    assert.deepEqual([page.url().split("#")[0], await page.title()], [`${base}/docs/`, "thinktwice API reference"]);
    assert.equal(await pageWidth(page), PHONE.viewport.width);
    assert.ok(await page.locator("#key-help").isHidden());
  },
);
