// Candidates, as cards that wait, fill while the model writes, and stay in launch order. Events name a card by its
// function and its index, which a later run of that function uses again.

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
    this.source = event.function;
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
  /** The latest card of each name. @type {Map<string, Card>} */
  #cards = new Map();
  /** The cards that are shown together at the end of the timeline. @type {{ node: HTMLElement, cards: Card[] }} */
  #group = newGroup();
  /** What each strategy of the run returned. @type {Card[]} */
  #winners = [];
  #timeline;

  /** @param {HTMLElement} timeline */
  constructor(timeline) {
    this.#timeline = timeline;
  }

  /** The card that is being written under the event's name, or else a new one. @param {Data} event */
  cardFor(event) {
    const known = this.#cards.get(nameOf(event));
    if (known?.isOpen) return known;
    const card = new Card(event);
    this.#cards.set(nameOf(event), card);
    this.#place(card);
    return card;
  }

  /** Marks the cards whose calls failed or were cancelled. */
  abandon() {
    for (const card of this.#cards.values()) if (card.isOpen) card.abandon();
  }

  /** @param {Data} event */
  noteWinner(event) {
    const card = this.#cards.get(nameOf(event));
    if (card) this.#winners.push(card);
  }

  /** A run of several strategies need not return its last one's winner. @param {unknown} returnedText */
  markChosen(returnedText) {
    this.#winners.findLast((card) => card.text === returnedText)?.choose();
  }

  /** @param {Card} card */
  #place(card) {
    const isPeer = (/** @type {Card} */ other) => other.source === card.source && other.index !== card.index;
    if (this.#group.node !== this.#timeline.lastElementChild || !this.#group.cards.every(isPeer)) {
      this.#group = newGroup();
      this.#timeline.append(this.#group.node);
    }
    const { node, cards } = this.#group;
    const place = cards.filter((other) => other.index < card.index).length;
    node.insertBefore(card.node, cards[place]?.node ?? null);
    cards.splice(place, 0, card);
  }
}

const newGroup = () => ({ node: element("div", "cards"), cards: [] });

/** @param {Data} event */
const nameOf = (event) => `${event.function} ${event.index}`;
