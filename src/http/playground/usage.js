// Words for what the server says was spent.

/** @typedef {import("./api.js").Data} Usage */

const dollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD", maximumSignificantDigits: 3 });

/** @type {Usage} */
export const NOTHING_SPENT = { calls: 0, prompt_tokens: 0, completion_tokens: 0, cost_usd: 0 };

/** @param {Usage} usage */
export const callsOf = ({ calls }) => `${calls} ${calls === 1 ? "call" : "calls"}`;

/** @param {Usage} usage @param {string} prefix */
export const tokensOf = (usage, prefix = approximately(usage)) =>
  prefix + (usage.prompt_tokens + usage.completion_tokens).toLocaleString("en");

/** @param {Usage} usage @param {string} prefix */
export function costOf(usage, prefix = approximately(usage)) {
  if (usage.cost_usd != null) return prefix + dollars.format(usage.cost_usd);
  return usage.prompt_tokens > 0 ? "no price" : "–";
}

/** @param {Usage} usage */
const approximately = (usage) => (usage.estimated ? "≈ " : "");

/** Events carry the run's total so far. @param {Usage} earlier @param {Usage} later @returns {Usage} */
export const spentBetween = (earlier, later) => ({
  calls: later.calls - earlier.calls,
  prompt_tokens: later.prompt_tokens - earlier.prompt_tokens,
  completion_tokens: later.completion_tokens - earlier.completion_tokens,
  cost_usd: later.cost_usd == null ? null : later.cost_usd - earlier.cost_usd,
  estimated: later.estimated,
});
