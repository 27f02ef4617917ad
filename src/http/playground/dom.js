// Builds the page's elements. A string always becomes a text node, so nothing a model writes can become markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children Those that are empty, false or missing are left out.
 */
export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) if (child) made.append(child);
  return made;
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no ${kind.name} #${id}`);
  return found;
}

/** @param {string} text @param {"" | "good" | "bad"} tone */
export const badge = (text, tone = "") => element("span", `badge ${tone}`, text);

/** @param {number} share From 0 to 1. It is rounded down, so that only certainty reads as 100%. */
export const percent = (share) => `${Math.floor(share * 100 + 1e-9)}%`;

/** The server's descriptions and warnings mark names with backticks. @param {string} text */
export const withCode = (text) => text.split("`").map((part, place) => (place % 2 ? element("code", "", part) : part));

/** @param {unknown} value */
export const json = (value) => element("pre", "", JSON.stringify(value, null, 2));

/** @param {string} summary @param {Child[]} children */
export const folded = (summary, ...children) => element("details", "", element("summary", "", summary), ...children);

/** @param {string} className @param {string[]} headings @param {HTMLElement[]} rows */
export function table(className, headings, rows) {
  const head = element("thead", "", ...headings.map((heading) => element("th", "", heading)));
  return element("table", className, head, element("tbody", "", ...rows));
}

/** @param {string} className @param {Child[]} cells */
export const row = (className, ...cells) => element("tr", className, ...cells.map((cell) => element("td", "", cell)));

/** @param {string} label @param {() => void} onPress */
export function button(label, onPress) {
  const made = Object.assign(element("button", "", label), { type: "button" });
  made.addEventListener("click", onPress);
  return made;
}
