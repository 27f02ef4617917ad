// What was typed, which outlasts a reload for as long as the browser's tab is open. The key is never stored.

/** @typedef {Record<string, string>} Typed The text of each control that was edited, by the control's name. */
/** @typedef {{ typed: Typed, function?: string }} Draft */

// Several servers can share an origin, each under a prefix of its own.
const STORAGE_KEY = `thinktwice drafts ${location.pathname}`;

/** @type {Record<string, Draft>} */
const drafts = load();

function load() {
  try {
    return JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "{}");
  } catch {
    return {};
  }
}

/** @param {string} name */
export const draftOf = (name) => (drafts[name] ??= { typed: {} });

/** @param {string} name @param {Partial<Draft>} changes */
export function updateDraft(name, changes) {
  Object.assign(draftOf(name), changes);
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(drafts));
  } catch {
    // With storage off or full, the drafts still last until the page is left.
  }
}
