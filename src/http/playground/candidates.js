// Candidates, as cards that fill while the model writes. Nested functions reuse indexes, so an index names a card only
// until that card is finished.

import { badge, element, prose } from "./dom.js";

/** @typedef {import("./api.js").Data} Data */
/** @typedef {{ node: HTMLElement, head: HTMLElement, text: HTMLElement, index: number, source: string }} Card */

export class Candidates {
  /** @type {Map<string, Card>} */
  #writing = new Map();
  /** Cards drawn together, in launch order. @type {{ node: HTMLElement, cards: Card[] }[]} */
  #waves = [];
  #timeline;

  /** @param {HTMLElement} timeline */
  constructor(timeline) {
    this.#timeline = timeline;
  }

  /** @param {Data} delta */
  extend(delta) {
    this.#card(delta).text.append(delta.text);
  }

  /** @param {Data} retry */
  restart(retry) {
    this.#writing.get(keyOf(retry))?.text.replaceChildren();
  }

  /** @param {Data} candidate */
  finish(candidate) {
    const { node, head, text } = this.#card(candidate);
    this.#writing.delete(keyOf(candidate));
    node.ariaBusy = "false";
    // A slow reader is spared some deltas, so only this text is whole.
    text.textContent = candidate.text;
    head.firstElementChild?.setAttribute("title", candidate.model);
    if (candidate.passed != null) head.append(candidate.passed ? badge("passed", "good") : badge("failed", "bad"));
    if (candidate.answer != null) head.append(element("strong", "answer", candidate.answer));
    if (candidate.feedback) node.append(element("small", "feedback", candidate.feedback));
  }

  /** Marks the cards whose calls failed or were cancelled. */
  abandon() {
    for (const { node, head } of this.#writing.values()) {
      node.ariaBusy = "false";
      head.append(badge("unfinished"));
    }
    this.#writing.clear();
  }

  /** @param {unknown} winningText */
  crown(winningText) {
    const cards = [...this.#waves].reverse().flatMap((wave) => wave.cards);
    const winner = cards.find((card) => card.text.textContent === winningText);
    winner?.node.classList.add("chosen");
    winner?.head.firstElementChild?.after(badge("chosen", "good"));
  }

  /** @param {Data} event */
  #card(event) {
    const known = this.#writing.get(keyOf(event));
    if (known) return known;
    const [head, text] = [element("div", "head", element("h3", "", `Candidate ${event.index + 1}`)), prose("")];
    const node = Object.assign(element("article", "candidate panel", head, text), { ariaBusy: "true" });
    const card = { node, head, text, index: event.index, source: event.function };
    const wave = this.#waveFor(card);
    const place = wave.cards.filter((other) => other.index < card.index).length;
    wave.node.insertBefore(node, wave.cards[place]?.node ?? null);
    wave.cards.splice(place, 0, card);
    this.#writing.set(keyOf(event), card);
    return card;
  }

  /** @param {Card} card */
  #waveFor(card) {
    const last = this.#waves.at(-1);
    const isPeer = (/** @type {Card} */ other) => other.source === card.source && other.index !== card.index;
    if (last?.node === this.#timeline.lastElementChild && last.cards.every(isPeer)) return last;
    const wave = { node: element("div", "wave"), cards: /** @type {Card[]} */ ([]) };
    this.#timeline.append(wave.node);
    this.#waves.push(wave);
    return wave;
  }
}

/** @param {Data} event */
const keyOf = (event) => `${event.function} ${event.index}`;
