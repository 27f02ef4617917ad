// The stages of a cascade. Each is a `stage` event, with what that stage alone has `spent`.

import { percent, row, table } from "./dom.js";
import { callsOf, costOf, tokensOf } from "./usage.js";

/** @typedef {import("./api.js").Data} Stage */

/** @param {Stage} stage */
const nameOf = ({ index, models }) => `${index} (${models.join(", ")})`;

/** @param {Stage} stage */
function endingOf({ support, chance, accepted, error }) {
  if (error) return `failed: ${error}`;
  const ending = accepted ? "decides" : "is not accepted";
  if (chance != null) return `${ending}, with ${percent(chance)} chance`;
  return support == null ? ending : `${ending}, with ${percent(support)} support`;
}

/** @param {Stage} stage */
export const describeStage = (stage) => `Stage ${nameOf(stage)} ${endingOf(stage)}`;

/** @param {Stage[]} stages */
export function stagesView(stages) {
  const rows = stages.map((stage) => {
    const { spent } = stage;
    return row("", nameOf(stage), endingOf(stage), `${callsOf(spent)}, ${tokensOf(spent)} tokens`, costOf(spent));
  });
  return table("stages", ["Stage", "Result", "Used", "Cost"], rows);
}
