// The tabs that the page opens on.

/**
 * @typedef {object} Example
 * @property {string} id
 * @property {string} title
 * @property {string} function
 * @property {string} [subject] The argument that a function must take for the example to suit it.
 * @property {boolean} [runsAtOnce] For one that calls no model.
 * @property {Record<string, unknown>} arguments
 */

const TICKET = `Classify this support ticket. Reply with the label alone.

My parcel came three days late, and now I see that I paid for express shipping. I want that money back.`;

// It has two dates, so samples may well disagree about one field.
const INVOICE = `Reply with JSON alone, with the keys "supplier", "number", "date" (YYYY-MM-DD) and "total".

ATELIER DU PORT, facture F-2041
Commande : 2 avril 2026
Livraison : 14 avril 2026
2 étagères : 360,00 HT, TVA 72,00
Total TTC : 432,00 EUR`;

const PROBLEM = "A jacket costs $80. It is 25% off, and then $6 is added for shipping. What is the total? Be brief.";

/** Starts from each function's own example. @type {Example} */
export const ANY_FUNCTION = { id: "any", title: "Any function", function: "bon/best_of_n", arguments: {} };

/** @type {[Example, ...Example[]]} */
export const EXAMPLES = [
  {
    id: "classify",
    title: "Classify a ticket",
    function: "bon/best_of_n",
    subject: "prompt",
    arguments: { prompt: TICKET, labels: ["delivery", "billing", "account"], n: 5, review_below: 0.7 },
  },
  {
    id: "extract",
    title: "Extract an invoice",
    function: "bon/best_of_n",
    subject: "prompt",
    arguments: { prompt: INVOICE, answer_kind: "json", n: 4, review_below: 0.8 },
  },
  {
    id: "solve",
    title: "Solve a problem",
    function: "router/solve",
    subject: "prompt",
    arguments: { prompt: PROBLEM },
  },
  {
    id: "play",
    title: "Play the game",
    function: "games/riddle",
    subject: "word",
    arguments: { word: "lighthouse", language: "en", difficulty: "easy", max_turns: 10 },
  },
  {
    id: "lessons",
    title: "Lessons",
    function: "memory/list",
    subject: "cursor",
    runsAtOnce: true,
    arguments: { namespace: "default" },
  },
  ANY_FUNCTION,
];
