// How a run ended. The view follows the output's shape, not the function's name, and any other shape is shown as JSON.

import { badge, element, folded, json, prose } from "./dom.js";

/** @typedef {import("./api.js").Data} Data */

/** A strategy's outcome, whether it is the output or a process's result. @param {Data} output @returns {Data | undefined} */
export const outcomeOf = (output) => [output, output?.result].find((value) => Array.isArray(value?.candidates));

/** @param {Data} envelope */
export function resultView(envelope) {
  const { output } = envelope;
  const outcome = outcomeOf(output);
  if (!outcome && typeof output?.won !== "boolean")
    return element("article", "result panel", element("h3", "", "Output"), json(output));
  const warnings =
    (outcome ?? output).warnings?.map((/** @type {string} */ text) => element("p", "notice", text)) ?? [];
  return element(
    "article",
    "result panel",
    ...(outcome ? answer(outcome) : game(output)),
    ...warnings,
    folded("Full response", json(envelope)),
  );
}

/** @param {string} title @param {string} detail */
export const failureView = (title, detail) =>
  Object.assign(element("article", "result failure panel", element("h3", "", title), prose(detail)), { role: "alert" });

/** @param {Data} outcome */
function answer(outcome) {
  const { text, answer, verified, agreement, support, chance, declined, needs_review } = outcome;
  const { stop, strategy, reason, lesson } = outcome;
  const head = element(
    "div",
    "head",
    element("h3", "", "Answer"),
    answer != null && element("strong", "answer", answer),
    verified != null && (verified ? badge("verified", "good") : badge("not verified", "bad")),
    agreement != null && badge(`${Math.round(agreement * 100)}% agreement`),
    support != null && support !== agreement && badge(`${Math.round(support * 100)}% support`),
    chance != null && badge(`${Math.floor(chance * 100)}% chance`),
    declined && badge("declined", "bad"),
    needs_review && badge("needs review", "bad"),
    strategy && badge(`strategy: ${strategy}`),
    badge(`stop: ${stop}`),
  );
  return [
    head,
    prose(text),
    reason && element("small", "", reason),
    lesson && element("small", "", `Lesson: ${lesson}`),
  ];
}

/** @param {Data} result */
function game({ won, word, guesses, score, stop }) {
  const title = element("h3", "", "The word was");
  const ending = won ? badge(`won at guess ${guesses}`, "good") : badge(`lost: ${stop}`, "bad");
  return [element("div", "head", title, element("strong", "answer", word), ending, badge(`score ${score}`))];
}
