// A scripted OpenAI-compatible provider on loopback. It records each chat request, and whether its caller hung up.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** Serves `handle` on a free loopback port until the test ends, and gives its origin. */
export async function listen(test, handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  test.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const sendJson = (response, body) =>
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body));

/**
 * `script(body, place)` gives each reply: its text, or `{ text, then }` for one that does not end before the promise
 * `then`. A stream sends its text first, and breaks off if `then` gives "break". A reply that is not streamed may have
 * `tool_calls`.
 */
export async function startProvider(test, script) {
  const calls = [];
  const origin = await listen(test, async (request, response) => {
    if (request.method !== "POST") return response.writeHead(404).end();
    if (request.url.endsWith("/embeddings")) return sendJson(response, { data: [{ index: 0, embedding: [1, 0] }] });
    const call = { body: await json(request), wasCancelled: false };
    response.on("close", () => (call.wasCancelled = !response.writableEnded));
    const reply = script(call.body, calls.push(call) - 1);
    const { text, then, tool_calls } = typeof reply === "string" ? { text: reply } : reply;
    const usage = { prompt_tokens: 10, completion_tokens: 5 };
    if (!call.body.stream) {
      await then;
      const choices = [{ index: 0, message: { role: "assistant", content: text, tool_calls }, finish_reason: "stop" }];
      return sendJson(response, { choices, usage });
    }
    const send = (chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const content of text.split(/(?<= )/)) send({ choices: [{ index: 0, delta: { content } }] });
    if ((await then) === "break") return response.destroy();
    send({ choices: [{ index: 0, delta: {}, finish_reason: "stop" }], usage });
    response.end("data: [DONE]\n\n");
  });
  return { url: `${origin}/v1`, calls };
}
