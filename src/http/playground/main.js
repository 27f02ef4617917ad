// Starts the page, and gives the request's buttons their work. One run goes at a time.

import { asCurl, hasKey } from "./api.js";
import { askForKey, connect, pollReadiness } from "./connection.js";
import { byId } from "./dom.js";
import { onExampleOpened, readRequest } from "./request.js";
import { clearRun, watchRun } from "./run.js";

const request = byId("request", HTMLFormElement);
const startButton = byId("start", HTMLButtonElement);
const stopButton = byId("stop", HTMLButtonElement);
const command = byId("command", HTMLElement);
const curl = byId("curl", HTMLElement);
const copied = byId("copied", HTMLElement);
const runPanel = byId("run", HTMLElement);

/** @type {AbortController | undefined} */
let running;

async function start() {
  if (running) return;
  running = new AbortController();
  [startButton.disabled, stopButton.hidden] = [true, false];
  // On a phone the run is below the form.
  runPanel.focus({ preventScroll: true });
  const { top } = runPanel.getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) runPanel.scrollIntoView();
  const problem = await watchRun(readRequest(), running.signal, pollReadiness);
  running = undefined;
  if (document.activeElement === stopButton) runPanel.focus({ preventScroll: true });
  [startButton.disabled, stopButton.hidden] = [false, true];
  if (problem?.needsKey) askForKey();
}

async function copyAsCurl() {
  if (!request.reportValidity()) return;
  curl.textContent = asCurl(readRequest());
  byId("key-variable", HTMLElement).hidden = !hasKey();
  command.hidden = false;
  command.scrollIntoView({ block: "nearest" });
  try {
    await navigator.clipboard.writeText(curl.textContent);
    copied.textContent = "Copied";
  } catch {
    // Plain HTTP has no clipboard, except on loopback.
    getSelection()?.selectAllChildren(curl);
    copied.textContent = "Copy it below";
  }
}

onExampleOpened((example) => {
  if (running) return;
  clearRun();
  if (example.runsAtOnce) request.requestSubmit();
});
request.addEventListener("submit", (event) => {
  event.preventDefault();
  start();
});
request.addEventListener("input", () => {
  command.hidden = true;
  copied.textContent = "";
});
stopButton.addEventListener("click", () => running?.abort());
byId("copy", HTMLElement).addEventListener("click", copyAsCurl);
addEventListener("keydown", (event) => {
  if (byId("workbench", HTMLElement).hidden || event.repeat || event.isComposing) return;
  if (event.key === "Escape") running?.abort();
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) request.requestSubmit();
});

connect();
pollReadiness();
