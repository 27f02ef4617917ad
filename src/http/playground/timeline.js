// A run's progress events, as they come. An event with no view of its own is shown as JSON, never dropped.

import { Candidates } from "./candidates.js";
import { badge, element, folded, json } from "./dom.js";
import { prose } from "./formatted.js";
import { describeStage } from "./stages.js";
import { NOTHING_SPENT, spentBetween } from "./usage.js";

/** @typedef {import("./api.js").Data} Data */

/** Each of these ends a piece of work: no candidate of its invocation is still being written. */
const ENDINGS = new Set(["verdict", "winner", "stage", "escalation", "step"]);

export class Timeline {
  #status = remark("");
  node = element("div", "timeline", this.#status);
  candidates = new Candidates(this.node);
  /** @type {import("./stages.js").Stage[]} */
  stages = [];
  #usageAtLastEnding = NOTHING_SPENT;
  #isChat = false;

  /** @param {string} name @param {Data} data */
  add(name, data) {
    const entry = this.#entry(name, data);
    if (entry) {
      this.node.append(entry);
      this.candidates.endGroup(data.invocation);
    }
    const waiting = this.node.lastElementChild === this.#status ? "Waiting for the model" : "";
    this.#status.textContent = name === "loading" ? `Waiting for the model: ${data.detail}` : waiting;
    if (ENDINGS.has(name)) {
      this.candidates.abandon(data.invocation);
      this.#usageAtLastEnding = data.usage;
    }
  }

  /** An answer goes above the work that led to it, and a chat reads down to its end. @param {HTMLElement} result */
  end(result) {
    this.candidates.abandon();
    this.#status.remove();
    if (this.#isChat) this.node.append(result);
    else this.node.before(result);
  }

  /** @param {string} name @param {Data} data @returns {HTMLElement | void} */
  #entry(name, data) {
    switch (name) {
      // The meter and the result show what these say.
      case "started":
      case "loading":
      case "call":
      case "verdict":
        return;
      case "sampling":
        this.candidates.cardFor(data);
        return;
      case "delta":
        return this.candidates.cardFor(data).extend(data.text);
      case "retry":
        return this.candidates.cardFor(data).restart(data.cause);
      case "candidate":
        return this.candidates.cardFor(data).finish(data);
      case "winner":
        return this.candidates.noteWinner(data);
      case "escalation":
        return remark(`Escalating to ${data.model}`);
      case "stage":
        this.stages.push({ ...data, spent: spentBetween(this.#usageAtLastEnding, data.usage) });
        return remark(describeStage(data));
      case "reflection":
        return note("Reflection", [], prose(data.text));
      case "critique":
        return note("Critique", data.approved ? [badge("approved", "good")] : [], prose(data.text));
      case "turn":
        if (!this.#isChat) followEnd(this.node);
        this.#isChat = true;
        return turn(data);
      default:
        return name === "step" && "kept" in data ? thought(data) : other(name, data);
    }
  }
}

/** Keeps the end of a chat in view as it grows, unless the reader has scrolled back. @param {HTMLElement} chat */
function followEnd(chat) {
  let lastHeight = 0;
  new ResizeObserver(() => {
    const { top, height } = chat.getBoundingClientRect();
    const wasEndInView = top + lastHeight <= innerHeight;
    lastHeight = height;
    if (wasEndInView) chat.lastElementChild?.scrollIntoView({ block: "nearest" });
  }).observe(chat);
}

/** @param {string} text */
const remark = (text) => element("p", "remark", text);

/** @param {string} title @param {HTMLElement[]} badges @param {HTMLElement} body */
const note = (title, badges, body) =>
  element("article", "note", element("div", "head", element("h3", "", title), ...badges), body);

/** @param {Data} turn */
const turn = ({ role, name, text }) =>
  element("article", `turn ${role === "host" ? "host" : "guesser"}`, element("h3", "", name), prose(text));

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
