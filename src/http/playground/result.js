// How a run ended. The view follows the output's shape, not the function's name, and any other shape is shown as JSON.

import { badge, element, folded, json, withCode } from "./dom.js";
import { plain } from "./formatted.js";
import { lessonsView } from "./lessons.js";
import { outcomeView } from "./outcome.js";
import { stagesView } from "./stages.js";

/** @typedef {import("./api.js").Data} Data */

/** A strategy's outcome, whether it is the output or a process's result. @param {Data} output @returns {Data | undefined} */
export const outcomeOf = (output) => [output, output?.result].find((value) => Array.isArray(value?.candidates));

/** @param {Data} envelope @param {import("./api.js").Invocation} invocation @param {Data[]} stages */
export function resultView(envelope, invocation, stages) {
  const { output } = envelope;
  const view = outputView(output, invocation);
  if (!view) return element("article", "result panel", element("h3", "", "Output"), json(output));
  /** @type {string[]} */
  const warnings = (outcomeOf(output) ?? output).warnings ?? [];
  return element(
    "article",
    "result panel",
    ...view,
    outcomeOf(output)?.stage != null && stages.length > 0 && stagesView(stages),
    ...warnings.map((text) => element("p", "notice", ...withCode(text))),
    folded("Full response", json(envelope)),
  );
}

/** @param {string} title @param {string} detail */
export const failureView = (title, detail) =>
  Object.assign(element("article", "result failure panel", element("h3", "", title), plain(detail)), { role: "alert" });

/** @param {Data} output @param {import("./api.js").Invocation} invocation @returns {import("./dom.js").Child[] | void} */
function outputView(output, invocation) {
  const outcome = outcomeOf(output);
  if (outcome) return outcomeView(outcome);
  if (typeof output?.won === "boolean") return gameView(output);
  if (Array.isArray(output?.lessons)) return lessonsView(output, invocation);
}

/** @param {Data} result */
function gameView({ won, word, guesses, score, stop }) {
  const title = element("h3", "", "The word was");
  const ending = won ? badge(`won at guess ${guesses}`, "good") : badge(`lost: ${stop}`, "bad");
  return [element("div", "head", title, element("strong", "answer", word), ending, badge(`score ${score}`))];
}
