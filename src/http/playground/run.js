// Shows one run from start to end, with its meter. The meter holds only what the server reported, and says when that
// is an estimate or a lower bound.

import { asProblem, invoke } from "./api.js";
import { byId } from "./dom.js";
import { forgetFormatted } from "./formatted.js";
import { failureView, outcomeOf, resultView } from "./result.js";
import { Timeline } from "./timeline.js";
import { callsOf, costOf, NOTHING_SPENT, tokensOf } from "./usage.js";

/** @typedef {import("./usage.js").Usage} Usage */

const output = byId("output", HTMLElement);
const welcome = byId("welcome", HTMLElement);

/** @param {string} id @param {string} text */
const show = (id, text) => (byId(id, HTMLElement).textContent = text);

/** @param {number} milliseconds */
const showTime = (milliseconds) => show("time", `${(milliseconds / 1000).toFixed(1)} s`);

/** @param {Usage | undefined} usage @param {string} [prefix] */
function showUsage(usage, prefix) {
  if (!usage) return;
  show("calls", String(usage.calls));
  show("tokens", tokensOf(usage, prefix));
  show("cost", costOf(usage, prefix));
}

/** @param {Usage} usage */
const whatWasStopped = (usage) =>
  `The run was cancelled after ${callsOf(usage)}. Those in flight may have cost more than the meter shows.`;

export function clearRun() {
  show("state", "Ready");
  for (const id of ["calls", "tokens", "cost", "time"]) show(id, "–");
  output.replaceChildren(welcome);
  forgetFormatted();
}

/**
 * @param {import("./api.js").Invocation} invocation
 * @param {AbortSignal} signal
 * @param {() => void} onLoading Called when the run has to wait for the model.
 * @returns {Promise<import("./api.js").Problem | undefined>} Why it failed, if it did.
 */
export async function watchRun(invocation, signal, onLoading) {
  const timeline = new Timeline();
  const start = performance.now();
  const clock = setInterval(() => showTime(performance.now() - start), 100);
  /** @type {Usage | undefined} */
  let usage;
  clearRun();
  show("state", "Running");
  output.replaceChildren(timeline.node);
  try {
    const envelope = await invoke(invocation, signal, (name, data) => {
      if (name === "loading") onLoading();
      if (data.usage) showUsage((usage = data.usage));
      timeline.add(name, data);
    });
    showUsage(envelope.usage);
    showTime(envelope.elapsed_ms);
    timeline.candidates.markChosen(outcomeOf(envelope.output)?.text);
    timeline.end(resultView(envelope, invocation, timeline.stages));
    show("state", "Done");
  } catch (error) {
    const problem = asProblem(error);
    if (problem.usage) showUsage(problem.usage);
    else showUsage(usage, "≥ ");
    if (signal.aborted) timeline.end(failureView("Stopped", whatWasStopped(usage ?? NOTHING_SPENT)));
    else timeline.end(failureView("What went wrong", problem.message));
    show("state", signal.aborted ? "Stopped" : "Failed");
    return problem;
  } finally {
    clearInterval(clock);
  }
}
