// Candidates, as cards that wait, fill while the model writes, and stay in launch order. An agent's tools can run at
// the same time, so each invocation has a group of cards of its own.

import { badge, element } from "./dom.js";
import { answer, plain, prose } from "./formatted.js";

/** @typedef {import("./api.js").Data} Data */

class Card {
  isOpen = true;
  text = "";
  #status = badge("waiting");
  #body = plain("");
  #footnote = element("small", "feedback");
  #head;
  #frame = 0;

  /** @param {Data} event */
  constructor(event) {
    this.index = event.index;
    this.invocation = event.invocation;
    this.#head = element("div", "head", element("h3", "", `Candidate ${event.index + 1}`), this.#status);
    this.node = element("article", "candidate panel", this.#head, this.#body, this.#footnote);
    this.node.ariaBusy = "true";
  }

  /** @param {string} text */
  extend(text) {
    this.text += text;
    this.#body.append(text);
    this.#scrollToEnd();
    this.#status.textContent = "writing";
  }

  /** @param {string} cause */
  restart(cause) {
    this.text = "";
    this.#body.replaceChildren();
    this.#status.textContent = "waiting";
    this.#footnote.textContent = `Tried again: ${cause}`;
  }

  /** @param {Data} candidate */
  finish(candidate) {
    // A slow reader is spared some deltas, so only this text is whole.
    this.#close(candidate.text, candidate.model);
    if (candidate.passed != null)
      this.#head.append(candidate.passed ? badge("passed", "good") : badge("failed", "bad"));
    // An object is too long for a heading, and the card shows it anyway.
    const isWorthAHeading = candidate.answer !== candidate.text && !candidate.answer?.startsWith('{"');
    if (candidate.answer != null && isWorthAHeading) this.#head.append(answer(candidate.answer));
    if (candidate.feedback) this.#footnote.textContent = candidate.feedback;
  }

  abandon() {
    this.#close(this.text, "unfinished");
  }

  choose() {
    this.node.classList.add("chosen");
    this.#status.before(badge("chosen", "good"));
  }

  /** Once a frame at most, since it makes the browser lay the page out. */
  #scrollToEnd() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => (this.#body.scrollTop = this.#body.scrollHeight));
  }

  /** @param {string} text @param {string} status */
  #close(text, status) {
    this.isOpen = false;
    this.text = text;
    this.node.ariaBusy = "false";
    this.#status.textContent = status;
    this.#body.replaceWith(prose(text));
  }
}

export class Candidates {
  /** By invocation and index. @type {Map<string, Card>} */
  #cards = new Map();
  /** Where each invocation's next card goes. @type {Map<number, HTMLElement>} */
  #groups = new Map();
  /** What each strategy of the run returned. @type {Card[]} */
  #winners = [];
  #timeline;

  /** @param {HTMLElement} timeline */
  constructor(timeline) {
    this.#timeline = timeline;
  }

  /** The card that the event is about, which is made if it is new. @param {Data} event */
  cardFor(event) {
    const known = this.#cards.get(nameOf(event));
    if (known) return known;
    const card = new Card(event);
    const group = this.#groupFor(card.invocation);
    const later = [...this.#cards.values()].filter(
      (other) => other.node.parentNode === group && other.index > card.index,
    );
    group.insertBefore(card.node, group.children[group.childElementCount - later.length] ?? null);
    this.#cards.set(nameOf(event), card);
    return card;
  }

  /** The invocation's next card goes below what has been shown since its last. @param {number} invocation */
  endGroup(invocation) {
    this.#groups.delete(invocation);
  }

  /** Marks the cards whose calls failed or were cancelled. @param {number} [invocation] By default, all. */
  abandon(invocation) {
    for (const card of this.#cards.values())
      if (card.isOpen && (invocation === undefined || card.invocation === invocation)) card.abandon();
  }

  /** @param {Data} event */
  noteWinner(event) {
    this.#winners.push(this.cardFor(event));
  }

  /** A run of several strategies need not return its last one's winner. @param {unknown} returnedText */
  markChosen(returnedText) {
    this.#winners.findLast((card) => card.text === returnedText)?.choose();
  }

  /** @param {number} invocation */
  #groupFor(invocation) {
    const group = this.#groups.get(invocation) ?? this.#timeline.appendChild(element("div", "cards"));
    this.#groups.set(invocation, group);
    return group;
  }
}

/** @param {Data} event */
const nameOf = (event) => `${event.invocation} ${event.index}`;
