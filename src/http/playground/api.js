// Talks to the server. URLs are relative to this file, so any host name or proxy prefix works. The key lives only in
// this module's memory and leaves it only as a request header.

/**
 * @typedef {object} Callable A function, as `/plugins` lists it.
 * @property {string} name
 * @property {string} description
 * @property {string} path
 * @property {import("./form.js").Schema} input_schema
 * @property {Record<string, unknown>} [example]
 */
/** @typedef {{ path: string, body: string }} Invocation A function's path, and its arguments as JSON. */
/** @typedef {{ name: string, functions: Callable[] }} Plugin */
/** @typedef {Record<string, any>} Data An event's or an output's fields, which vary with the function. */

let key = "";

/** @param {string} value */
export function useKey(value) {
  key = value.trim();
}

export const hasKey = () => key !== "";

/** A refusal, or a run that failed. */
export class Problem extends Error {
  /** @param {Data} problem */
  constructor(problem) {
    super(problem.detail);
    this.needsKey = problem.status === 401;
    this.usage = problem.usage;
  }
}

/** @param {unknown} error */
export const asProblem = (error) => (error instanceof Problem ? error : new Problem({ detail: String(error) }));

/** @param {string} path */
const url = (path) => new URL(`..${path}`, import.meta.url).href;

/** @param {string} path @param {RequestInit} options */
async function request(path, options = {}) {
  const headers = new Headers(options.headers);
  if (key) headers.set("Authorization", `Bearer ${key}`);
  // After Back, a browser would answer from its cache what the server now refuses for want of a key.
  const response = await fetch(url(path), { ...options, headers, cache: "no-store" }).catch(() => {
    throw new Problem({ detail: "the server cannot be reached: check that it is running" });
  });
  if (response.ok) return response;
  // A proxy's own error page is no problem document.
  const problem = await response.json().catch(() => null);
  throw new Problem({ detail: `the server answered ${response.status}`, ...problem, status: response.status });
}

/** @returns {Promise<Plugin[]>} */
export const listPlugins = async () => (await (await request("/plugins")).json()).plugins;

/** @param {string} path @param {object} body @returns {Promise<any>} */
export const post = async (path, body) => (await request(path, { method: "POST", body: JSON.stringify(body) })).json();

/** Why the default model cannot answer yet, or nothing when it can. @returns {Promise<string>} */
export const whyNotReady = () =>
  request("/readyz").then(
    () => "",
    (problem) => problem.message,
  );

/**
 * Runs a function and gives its envelope. Aborting closes the connection, which cancels the run.
 * @param {Invocation} invocation
 * @param {AbortSignal} signal
 * @param {(name: string, data: Data) => void} onProgress
 * @returns {Promise<Data>}
 */
export async function invoke({ path, body }, signal, onProgress) {
  const headers = { Accept: "text/event-stream", Prefer: "detailed-events", "Content-Type": "application/json" };
  for await (const { name, data } of events(await request(path, { method: "POST", headers, body, signal }))) {
    if (name === "done") return data;
    if (name === "failed") throw new Problem(data);
    onProgress(name, data);
  }
  throw new Problem({ detail: "the connection closed before the run ended" });
}

/** `EventSource` can send neither a body nor a key. This server puts each `data` on one line. @param {Response} response */
async function* events(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let [unfinished, name] = ["", ""];
  for (;;) {
    const chunk = await reader?.read().catch(() => undefined);
    if (!chunk || chunk.done) return;
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("event:")) name = line.slice("event:".length).trim();
      if (line.startsWith("data:")) yield { name, data: JSON.parse(line.slice("data:".length), keepLongIntegers) };
    }
  }
}

/**
 * A long id in an extracted object must not be rounded. Older browsers give no `context`.
 * @param {string} _key
 * @param {unknown} value
 * @param {{ source?: string }} [context]
 */
function keepLongIntegers(_key, value, context) {
  const isRounded = !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source ?? "");
  return isRounded ? Reflect.get(JSON, "rawJSON")(context?.source) : value;
}

/** Stands for the key in a command. While the variable is not set, the shell stops and prints the message. */
const KEY_VARIABLE = "${THINKTWICE_KEY:?first run export THINKTWICE_KEY=your-key}";

/** The same request for a POSIX shell. @param {Invocation} invocation */
export function asCurl({ path, body }) {
  const quote = (/** @type {string} */ text) => `'${text.replaceAll("'", "'\\''")}'`;
  const authorization = key ? [`-H "Authorization: Bearer ${KEY_VARIABLE}"`] : [];
  const parts = [
    `curl ${quote(url(path))}`,
    "-H 'Content-Type: application/json'",
    ...authorization,
    `-d ${quote(body)}`,
  ];
  return parts.join(" \\\n  ");
}
