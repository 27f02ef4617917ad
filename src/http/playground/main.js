// Wires the page together: the key, the list of functions, the request and its one run at a time.

import { asCurl, listPlugins, Problem, useKey, whyNotReady } from "./api.js";
import { byId, element } from "./dom.js";
import { argumentsForm, withCode } from "./form.js";
import { watchRun } from "./run.js";

const POLL_MS = 1500;

const notice = byId("notice", HTMLElement);
const unlock = byId("unlock", HTMLFormElement);
const keyField = byId("key", HTMLInputElement);
const workbench = byId("workbench", HTMLElement);
const request = byId("request", HTMLFormElement);
const picker = byId("function", HTMLSelectElement);
const startButton = byId("start", HTMLButtonElement);
const stopButton = byId("stop", HTMLButtonElement);
const curl = byId("curl", HTMLElement);
const copied = byId("copied", HTMLElement);
const runPanel = byId("run", HTMLElement);

/** Each function keeps its form, so that looking at another loses no typing.
 * @type {Map<string, import("./api.js").Callable & import("./form.js").Field>} */
const functions = new Map();
/** @type {AbortController | undefined} */
let running;
let isPolling = false;

async function connect() {
  try {
    const plugins = await listPlugins();
    if (functions.size === 0) offer(plugins);
    [unlock.hidden, workbench.hidden] = [true, false];
    if (keyField.value) picker.focus();
    keyField.value = "";
  } catch (error) {
    if (error instanceof Problem && error.needsKey) return askForKey();
    const detail = error instanceof Error ? error.message : error;
    notice.before(
      Object.assign(element("p", "notice", `The functions could not be listed: ${detail}`), { role: "alert" }),
    );
  }
}

function askForKey() {
  byId("key-error", HTMLElement).textContent = keyField.value && "The server does not know this key.";
  [unlock.hidden, workbench.hidden] = [false, true];
  keyField.focus();
  keyField.select();
}

/** @param {import("./api.js").Plugin[]} plugins */
function offer(plugins) {
  for (const plugin of plugins) {
    for (const callable of plugin.functions) {
      const id = `${plugin.name}/${callable.name}`;
      functions.set(id, { ...callable, ...argumentsForm(callable.input_schema, callable.example ?? {}) });
      picker.add(new Option(id));
    }
  }
  followLink();
}

function followLink() {
  const id = location.hash.slice(1);
  if (functions.has(id)) picker.value = id;
  showForm();
}

function showForm() {
  const chosen = functions.get(picker.value);
  if (!chosen) return;
  byId("description", HTMLElement).replaceChildren(...withCode(chosen.description));
  byId("arguments", HTMLElement).replaceChildren(chosen.node);
}

async function start() {
  const chosen = functions.get(picker.value);
  if (!chosen || running) return;
  running = new AbortController();
  [startButton.disabled, stopButton.hidden] = [true, false];
  // On a phone the run is below the form.
  runPanel.focus({ preventScroll: true });
  runPanel.scrollIntoView({ block: "nearest" });
  const problem = await watchRun(chosen.path, chosen.read(), running.signal, pollReadiness);
  running = undefined;
  if (document.activeElement === stopButton) runPanel.focus({ preventScroll: true });
  [startButton.disabled, stopButton.hidden] = [false, true];
  if (problem?.needsKey) askForKey();
}

async function copyAsCurl() {
  const chosen = functions.get(picker.value);
  if (!chosen || !request.reportValidity()) return;
  curl.textContent = asCurl(chosen.path, chosen.read());
  try {
    await navigator.clipboard.writeText(curl.textContent);
    copied.textContent = "Copied";
  } catch {
    // Plain HTTP has no clipboard, except on loopback.
    getSelection()?.selectAllChildren(curl);
    curl.scrollIntoView({ block: "nearest" });
    copied.textContent = "Copy it below";
  }
}

async function pollReadiness() {
  if (isPolling) return;
  isPolling = true;
  for (let cause; (cause = await whyNotReady());) {
    if (notice.textContent !== cause) notice.textContent = cause;
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  notice.textContent = "";
  isPolling = false;
}

unlock.addEventListener("submit", (event) => {
  event.preventDefault();
  useKey(keyField.value);
  connect();
});
request.addEventListener("submit", (event) => {
  event.preventDefault();
  start();
});
request.addEventListener("input", () => (curl.textContent = copied.textContent = ""));
picker.addEventListener("change", () => {
  history.replaceState(null, "", `#${picker.value}`);
  showForm();
});
stopButton.addEventListener("click", () => running?.abort());
byId("copy", HTMLElement).addEventListener("click", copyAsCurl);
addEventListener("hashchange", followLink);
addEventListener("keydown", (event) => {
  if (workbench.hidden || event.repeat || event.isComposing) return;
  if (event.key === "Escape") running?.abort();
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) request.requestSubmit();
});

connect();
pollReadiness();
