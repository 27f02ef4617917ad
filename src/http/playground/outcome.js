// A strategy's outcome: the answer, whether to check it, and what backs it.

import { element, folded, json, percent, row, table } from "./dom.js";
import { answer, prose } from "./formatted.js";

/** @typedef {import("./api.js").Data} Data */

/** @param {Data} outcome */
export function outcomeView(outcome) {
  const { fields, votes, text, tool_calls, reason, lesson } = outcome;
  const headline = outcome.answer != null && !fields && answer(outcome.answer);
  return [
    element("div", "head", element("h3", "", "Answer"), headline),
    review(outcome),
    figures(outcome),
    fields ? fieldsView(fields) : votes?.length > 0 && votesView(votes, outcome.answer),
    separateReasoning(outcome),
    fields && text ? folded("The reply", prose(text)) : text !== outcome.answer && prose(text),
    tool_calls && json(tool_calls),
    reason && element("small", "", `Strategy ${outcome.strategy}: ${reason}`),
    lesson && element("small", "", `Lesson: ${lesson}`),
  ];
}

/** @param {Data} outcome */
function review(outcome) {
  if (outcome.needs_review)
    return element("p", "review needed", element("b", "", "Needs review: "), reasonToReview(outcome));
  const isBacked =
    outcome.verified || outcome.chance != null || (outcome.support != null && outcome.candidates.length > 1);
  if (isBacked) return element("p", "review backed", element("b", "", "Not flagged for review."));
  return element("p", "review", element("b", "", "Not checked: "), "no other sample and no verifier backs it.");
}

/** @param {Data} outcome */
function reasonToReview({ declined, verified, unchecked, chance, fields }) {
  if (declined) return "most samples declined to answer.";
  if (verified === false) return "it failed its verifiers.";
  if (unchecked) return "a verifier could not check it.";
  if (chance != null) return "its chance of being right is too low.";
  return fields ? "too few samples back its weakest field." : "too few samples back it.";
}

/** @param {Data} outcome */
function figures({ support, chance, verified, stop }) {
  return element(
    "dl",
    "figures",
    support == null
      ? figure("support", "–", "Nothing was compared")
      : figure("support", percent(support), "Of the samples back it"),
    chance == null
      ? figure("chance", "–", "Needs a profile from tune")
      : figure("chance", percent(chance), "That it is right"),
    verified != null && figure("verified", verified ? "yes" : "no", "By your verifiers"),
    figure("stop", stop, "Why the run ended"),
  );
}

/** @param {string} name @param {string} value @param {string} meaning */
const figure = (name, value, meaning) =>
  element(
    "div",
    "",
    element("dt", "", name),
    element("dd", "", element("b", "", value), element("small", "", meaning)),
  );

/** Some providers send reasoning beside the text, and not in it. @param {Data} outcome */
function separateReasoning({ message }) {
  const reasoning = message?.reasoning_content ?? message?.reasoning;
  return typeof reasoning === "string" && reasoning && folded("Reasoning", prose(reasoning));
}

/** The disputed ones come first. @param {Record<string, Data>} fields */
function fieldsView(fields) {
  const byDoubt = Object.entries(fields).sort(([, one], [, other]) => one.support - other.support);
  const rows = byDoubt.map(([pointer, { value, support, alternatives }]) => {
    const others = alternatives.map((/** @type {Data} */ other) => `${JSON.stringify(other.value)} × ${other.count}`);
    const disputedBy = others.join("\n") || (support < 1 && "samples that lack it");
    const cells = [element("code", "", pointer), JSON.stringify(value), percent(support), disputedBy];
    return row(support < 1 ? "disputed" : "", ...cells);
  });
  return table("field-votes", ["Field", "Value", "Support", "Disputed by"], rows);
}

/** @param {{ answer: string, count: number }[]} votes @param {string | null} winner */
function votesView(votes, winner) {
  const total = votes.reduce((sum, { count }) => sum + count, 0);
  const rows = votes.map((vote) => {
    const bar = Object.assign(element("progress"), { max: total, value: vote.count, ariaHidden: "true" });
    const share = element("small", "", `${vote.count} of ${total}`);
    // Code and sentences have votes, but no `answer`.
    const isLeading = winner == null ? 2 * vote.count > total : vote.answer === winner;
    return element("li", isLeading ? "leading" : "", answer(vote.answer), bar, share);
  });
  return element("div", "votes", element("h3", "", "Votes"), element("ol", "", ...rows));
}
