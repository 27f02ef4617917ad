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

const INVOICE = `Extract supplier, number, due_date (YYYY-MM-DD) and amount_due (a number). Reply with JSON alone.

ATELIER DU PORT - Facture F-2041 du 03/04/2026
2 étagères en chêne à 180,00 : 360,00 HT
TVA 20 % : 72,00. Total TTC : 432,00 EUR
Acompte versé : 100,00. Payable sous 30 jours.`;

const PROBLEM = `A tank holds 240 litres. One pipe fills it in 12 minutes, and a leak empties it in 20. \
How many minutes does it take to fill the empty tank while it leaks?`;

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
    arguments: { prompt: INVOICE, answer_kind: "json", n: 3, review_below: 0.7 },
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
