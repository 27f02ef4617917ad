// A run's progress events, as they come. An event with no view of its own is shown as JSON, never dropped.

import { Candidates } from "./candidates.js";
import { badge, element, folded, json, prose } from "./dom.js";

/** @typedef {import("./api.js").Data} Data */

export class Timeline {
  node = element("div", "timeline");
  candidates = new Candidates(this.node);
  isChat = false;

  /** @param {string} name @param {Data} data */
  add(name, data) {
    const entry = this.#entry(name, data);
    if (entry) this.node.append(entry);
  }

  /** A tally goes above the cards it counts, which may be hundreds. @param {HTMLElement} tally */
  #headWave(tally) {
    const last = this.node.lastElementChild;
    this.node.insertBefore(tally, last?.matches(".wave") ? last : null);
  }

  /** @param {string} name @param {Data} data @returns {HTMLElement | void} */
  #entry(name, data) {
    switch (name) {
      case "started":
        return;
      case "loading":
        return remark(`Waiting for the model: ${data.detail}`);
      case "delta":
        return this.candidates.extend(data);
      case "candidate":
        return this.candidates.finish(data);
      case "retry":
        this.candidates.restart(data);
        return remark(`Trying a call again: ${data.cause}`);
      case "escalation":
        this.candidates.abandon();
        return remark(`Escalating to ${data.model}`);
      case "stage":
        this.candidates.abandon();
        return remark(stageEnding(data));
      case "verdict":
        if (data.votes?.length > 0) this.#headWave(votes(data.votes, data.answer));
        return;
      case "reflection":
        return note("Reflection", [], prose(data.text));
      case "critique":
        return note("Critique", data.approved ? [badge("approved", "good")] : [], prose(data.text));
      case "turn":
        this.isChat = true;
        return element(
          "article",
          `turn ${data.role === "host" ? "host" : "guesser"}`,
          element("h3", "", data.name),
          prose(data.text),
        );
      default:
        return name === "step" && "kept" in data ? thought(data) : other(name, data);
    }
  }
}

/** @param {string} text */
const remark = (text) => element("p", "remark", text);

/** @param {string} title @param {HTMLElement[]} badges @param {HTMLElement} body */
const note = (title, badges, body) =>
  element("article", "note", element("div", "head", element("h3", "", title), ...badges), body);

/** How a stage of a cascade ended. @param {Data} stage */
function stageEnding({ index, models, support, chance, accepted, error }) {
  const [name, share] = chance == null ? ["support", support] : ["chance", chance];
  const figure = share == null ? "" : ` with ${Math.round(share * 100)}% ${name}`;
  const ending = error ? `failed: ${error}` : `${accepted ? "decides" : "is in doubt"}${figure}`;
  return `Stage ${index} (${models.join(", ")}) ${ending}`;
}

/** A step of a tree search. @param {Data} step */
function thought({ depth, text, score, kept }) {
  const scored = score == null ? [] : [badge(`score ${score.toFixed(2)}`)];
  return note(`Step at depth ${depth}`, [kept ? badge("kept", "good") : badge("dropped"), ...scored], prose(text));
}

/** @param {string} name @param {Data} data */
function other(name, data) {
  const badges = [data.id, data.call ?? data.function]
    .filter((label) => typeof label === "string")
    .map((label) => badge(label));
  if (data.error) badges.push(badge("failed", "bad"));
  return note(name, badges, folded("Details", json(data)));
}

/** @param {{ answer: string, count: number }[]} tally @param {string | null} winner */
function votes(tally, winner) {
  const total = tally.reduce((sum, { count }) => sum + count, 0);
  const rows = tally.map(({ answer, count }) => {
    const bar = Object.assign(element("progress"), { max: total, value: count, ariaHidden: "true" });
    const share = element("small", "", `${count} of ${total}`);
    return element("li", answer === winner ? "leading" : "", element("strong", "answer", answer), bar, share);
  });
  return element("article", "votes panel", element("h3", "", "Votes"), element("ol", "", ...rows));
}
