// The request that is being written: an example's tab, a function, its arguments and the budget. Each tab keeps what
// was typed in it when its function changes, and all tabs share one budget.

import { byId, element, withCode } from "./dom.js";
import { draftOf, updateDraft } from "./drafts.js";
import { ANY_FUNCTION, EXAMPLES } from "./examples.js";
import { fieldsOf, layOut, readObject } from "./form.js";

/** @typedef {import("./api.js").Callable} Callable */
/** @typedef {import("./examples.js").Example} Example */

const BUDGET = "budget";

const tabs = byId("examples", HTMLElement);
const picker = byId("function", HTMLSelectElement);
const argumentsArea = byId("arguments", HTMLElement);
const budgetArea = byId("budget", HTMLElement);

/** @type {Map<string, Callable>} */
const functions = new Map();
let example = EXAMPLES[0];
/** @type {(example: Example) => void} */
let announce = () => {};
/** @type {import("./form.js").Field[]} */
let argumentFields = [];
/** @type {import("./form.js").Field[]} */
let budgetFields = [];

/** @param {import("./api.js").Plugin[]} plugins */
export function offer(plugins) {
  for (const plugin of plugins)
    for (const callable of plugin.functions) functions.set(`${plugin.name}/${callable.name}`, callable);
  picker.replaceChildren(...Array.from(functions.keys(), (id) => new Option(id)));
  tabs.replaceChildren(...EXAMPLES.map(({ id, title }) => Object.assign(element("a", "", title), { href: `#${id}` })));
  followLink();
}

/** @param {(example: Example) => void} listener Called when a link has been followed. */
export function onExampleOpened(listener) {
  announce = listener;
}

/** @returns {import("./api.js").Invocation} */
export function readRequest() {
  const budget = { name: BUDGET, read: () => readObject(budgetFields) };
  return { path: chosenFunction().path, body: readObject([...argumentFields, budget]) || "{}" };
}

function chosenFunction() {
  const chosen = functions.get(picker.value);
  if (!chosen) throw new Error(`the server has no function ${picker.value}`);
  return chosen;
}

/** A link names an example or a function. */
function followLink() {
  if (functions.size === 0) return;
  const name = location.hash.slice(1);
  example = functions.has(name) ? ANY_FUNCTION : (EXAMPLES.find(({ id }) => id === name) ?? EXAMPLES[0]);
  const last = draftOf(example.id).function ?? "";
  if (functions.has(name)) picker.value = name;
  else picker.value = suits(functions.get(last)) ? last : example.function;
  show();
  announce(example);
}

/** @param {Callable | undefined} callable */
const suits = (callable) =>
  !!callable && (!example.subject || example.subject in (callable.input_schema.properties ?? {}));

function changeFunction() {
  if (example === ANY_FUNCTION) history.replaceState(null, "", `#${picker.value}`);
  show();
}

function show() {
  const chosen = chosenFunction();
  const { [BUDGET]: budgetSchema = {}, ...properties } = chosen.input_schema.properties ?? {};
  updateDraft(example.id, { function: picker.value });
  argumentFields = fieldsOf({ ...chosen.input_schema, properties }, startingValues(chosen), draftOf(example.id).typed);
  budgetFields = fieldsOf(budgetSchema, {}, draftOf(BUDGET).typed);
  for (const tab of tabs.querySelectorAll("a")) tab.ariaCurrent = String(tab.hash === `#${example.id}`);
  byId("description", HTMLElement).replaceChildren(...withCode(chosen.description));
  argumentsArea.replaceChildren(...layOut(argumentFields));
  budgetArea.replaceChildren(...budgetFields.map(({ node }) => node));
  picker.form?.dispatchEvent(new Event("input"));
}

/** A function's own example is about another question, so a tab takes only what it must from it. @param {Callable} chosen */
function startingValues(chosen) {
  const {
    example: own = {},
    input_schema: { required = [] },
  } = chosen;
  if (example === ANY_FUNCTION || !suits(chosen)) return own;
  return { ...Object.fromEntries(required.map((name) => [name, own[name]])), ...example.arguments };
}

/** @param {string} draft @param {Event} event */
function remember(draft, event) {
  const { name, value } = /** @type {import("./form.js").Control} */ (event.target);
  updateDraft(draft, { typed: { ...draftOf(draft).typed, [name]: value } });
}

/** The budget stays, since dropping a cap could cost money. */
function reset() {
  updateDraft(example.id, { typed: {}, function: undefined });
  followLink();
}

argumentsArea.addEventListener("input", (event) => remember(example.id, event));
budgetArea.addEventListener("input", (event) => remember(BUDGET, event));
picker.addEventListener("change", changeFunction);
byId("restore", HTMLElement).addEventListener("click", reset);
addEventListener("hashchange", followLink);
// The open tab's own link changes no address.
tabs.addEventListener(
  "click",
  ({ target }) => target instanceof HTMLAnchorElement && target.hash === location.hash && followLink(),
);
