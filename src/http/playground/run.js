// Shows one run from start to end, with its meter. The meter holds only what the server reported, and says when that
// is an estimate or a lower bound.

import { invoke, Problem } from "./api.js";
import { byId } from "./dom.js";
import { failureView, outcomeOf, resultView } from "./result.js";
import { Timeline } from "./timeline.js";

const STOPPED = "The run and its calls were cancelled. Calls in flight may have cost more than the meter shows.";
const dollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD", maximumSignificantDigits: 3 });

/** @param {string} id @param {string} text */
const show = (id, text) => (byId(id, HTMLElement).textContent = text);

/** @param {number} milliseconds */
const showTime = (milliseconds) => show("time", `${(milliseconds / 1000).toFixed(1)} s`);

/** @param {import("./api.js").Data | undefined} usage @param {string} bound */
function showUsage(usage, bound = "") {
  if (!usage) return;
  const prefix = bound || (usage.estimated ? "≈ " : "");
  show("calls", `${bound}${usage.calls}`);
  show("tokens", prefix + (usage.prompt_tokens + usage.completion_tokens).toLocaleString("en"));
  show("cost", usage.cost_usd == null ? "no price" : prefix + dollars.format(usage.cost_usd));
}

/**
 * @param {string} path
 * @param {string} body
 * @param {AbortSignal} signal
 * @param {() => void} onLoading Called when the run has to wait for the model.
 * @returns {Promise<Problem | undefined>} Why it failed, if it did.
 */
export async function watchRun(path, body, signal, onLoading) {
  const timeline = new Timeline();
  const start = performance.now();
  const clock = setInterval(() => showTime(performance.now() - start), 100);
  /** @type {import("./api.js").Data | undefined} */
  let usage;
  /** An answer goes above the work that led to it, and a chat reads down to its end. @type {(state: string, view: Node) => void} */
  const end = (state, view) => {
    show("state", state);
    timeline.node[timeline.isChat ? "after" : "before"](view);
  };
  show("state", "Running");
  for (const id of ["calls", "tokens", "cost", "time"]) show(id, "–");
  byId("output", HTMLElement).replaceChildren(timeline.node);
  try {
    const envelope = await invoke(path, body, signal, (name, data) => {
      if (name === "loading") onLoading();
      if (data.usage) showUsage((usage = data.usage));
      timeline.add(name, data);
    });
    showUsage(envelope.usage);
    showTime(envelope.elapsed_ms);
    timeline.candidates.crown(outcomeOf(envelope.output)?.text);
    end("Done", resultView(envelope));
  } catch (error) {
    const problem = error instanceof Problem ? error : new Problem({ detail: String(error) });
    showUsage(problem.usage ?? usage, problem.usage ? "" : "≥ ");
    if (signal.aborted) end("Stopped", failureView("Stopped", STOPPED));
    else end("Failed", failureView("What went wrong", problem.message));
    return problem;
  } finally {
    clearInterval(clock);
    timeline.candidates.abandon();
  }
}
