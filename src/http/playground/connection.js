// Gets the page ready to call the server: asks for a key when one is needed, and says while the model is not ready.

import { asProblem, listPlugins, useKey, whyNotReady } from "./api.js";
import { byId } from "./dom.js";
import { offer } from "./request.js";

const POLL_MS = 1500;

const notice = byId("notice", HTMLElement);
const failure = byId("failure", HTMLElement);
const unlock = byId("unlock", HTMLFormElement);
const keyField = byId("key", HTMLInputElement);
const workbench = byId("workbench", HTMLElement);

let isPolling = false;

export async function connect() {
  failure.textContent = "";
  try {
    const plugins = await listPlugins();
    [unlock.hidden, workbench.hidden] = [true, false];
    offer(plugins);
    if (keyField.value) byId("function", HTMLElement).focus();
    keyField.value = "";
  } catch (error) {
    const problem = asProblem(error);
    if (problem.needsKey) askForKey();
    else failure.textContent = `The functions could not be listed: ${problem.message}`;
  }
}

export function askForKey() {
  byId("key-error", HTMLElement).textContent = keyField.value && "The server does not know this key.";
  [unlock.hidden, workbench.hidden] = [false, true];
  keyField.focus();
  keyField.select();
}

export async function pollReadiness() {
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
