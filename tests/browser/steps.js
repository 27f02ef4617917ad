// What a user does on the playground, and the settings that several tests share.

import { execFile } from "node:child_process";
import { request as forward } from "node:http";
import { promisify } from "node:util";

import { listen } from "./provider.js";

export const NEVER = new Promise(() => {});
export const KEYED = { THINKTWICE_API_KEYS: "open-sesame" };
export const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, colorScheme: "dark" };

export const field = (page, name) => page.getByLabel(name, { exact: true });
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const follow = (page, name) => page.getByRole("link", { name }).click();
export const reach = (page, state) => page.locator("#state", { hasText: state }).waitFor();
export const texts = (page, selector) => page.locator(selector).allTextContents();
export const pageWidth = (page) => page.evaluate(() => document.documentElement.scrollWidth);

/** Once a run is done, this also waits until its replies have been formatted. */
export async function run(page, state = "Done") {
  await press(page, "Run");
  await reach(page, state);
  if (state === "Done") await page.waitForFunction(() => !document.querySelector("#output .plain:not(.lessons *)"));
}

/** Runs the copied command in a real shell, and gives the reply. */
export async function pasteInShell(page, variables) {
  await press(page, "Copy as curl");
  await page.getByText("Copied").waitFor();
  const command = await page.evaluate(() => navigator.clipboard.readText());
  const { stdout } = await promisify(execFile)("sh", ["-c", command], {
    env: { PATH: process.env.PATH, ...variables },
  });
  return { command, reply: JSON.parse(stdout) };
}

/** The server's address behind a proxy that strips a prefix, and does not say so. */
export async function behindPrefix(test, origin) {
  const prefix = "/tools/llm";
  const proxy = await listen(test, (request, response) => {
    if (!request.url.startsWith(`${prefix}/`)) return response.writeHead(404).end();
    const { method, headers } = request;
    const onward = forward(origin + request.url.slice(prefix.length), { method, headers });
    onward.on("response", (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)));
    request.pipe(onward).on("error", () => response.destroy());
  });
  return proxy + prefix;
}
