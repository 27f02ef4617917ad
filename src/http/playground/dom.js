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

/** A model's words, in their own writing direction. @param {string} text */
export const prose = (text) => Object.assign(element("p", "prose", text), { dir: "auto" });

/** @param {unknown} value */
export const json = (value) => element("pre", "", JSON.stringify(value, null, 2));

/** @param {string} summary @param {Child[]} children */
export const folded = (summary, ...children) => element("details", "", element("summary", "", summary), ...children);
