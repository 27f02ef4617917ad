// A form made from a function's input schema. An empty field is not sent, so the server's defaults apply. Values are
// read as JSON text, never as JavaScript numbers, which would round a 64-bit seed.

import { element, folded, withCode } from "./dom.js";

/**
 * @typedef {object} Schema
 * @property {string} [type]
 * @property {string} [description]
 * @property {unknown} [default]
 * @property {unknown[]} [enum]
 * @property {number} [minimum]
 * @property {number} [maximum]
 * @property {number} [maxLength]
 * @property {string[]} [required]
 * @property {Record<string, Schema>} [properties]
 * @property {Schema} [items]
 * @property {Schema[]} [oneOf]
 */
/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */
/** @typedef {{ name: string, read: () => string }} Member `read` gives JSON, or nothing when it is empty. */
/** @typedef {Member & { node: HTMLElement, isRequired: boolean }} Field */
/** @typedef {import("./drafts.js").Typed} Typed */

/** In view even when they are empty. */
const USUAL = new Set(["prompt", "model", "strategy", "profile", "n", "k"]);
/** Strings that may be longer than this get several lines. */
const LONGEST_NAME = 1000;

let fieldsMade = 0;

/**
 * A field for each property. What was typed in a field takes the place of its value.
 * @param {Schema} schema
 * @param {Record<string, unknown>} values
 * @param {Typed} typed
 * @returns {Field[]}
 */
export function fieldsOf(schema, values, typed) {
  return Object.entries(schema.properties ?? {}).map(([name, property]) => {
    const isRequired = !!schema.required?.includes(name);
    const { control, read } = controlFor(property, values[name]);
    Object.assign(control, { name, required: isRequired, value: typed[name] ?? control.value });
    // Runs the control's own check on what was restored.
    control.dispatchEvent(new Event("input"));
    return { name, isRequired, node: labelled(control, property), read: () => control.value && read() };
  });
}

/** No field that will be sent is folded away. @param {Field[]} fields */
export function layOut(fields) {
  const isUsual = (/** @type {Field} */ field) => field.isRequired || USUAL.has(field.name) || field.read() !== "";
  const rest = fields.filter((field) => !isUsual(field));
  const more = folded(`More arguments (${rest.length})`, grid(rest));
  // The browser cannot point at a mistake that is folded away.
  more.addEventListener("invalid", () => (more.open = true), true);
  return [grid(fields.filter(isUsual)), ...(rest.length > 0 ? [more] : [])];
}

/** Wide fields come first, so that the narrow ones pair up. @param {Field[]} fields */
function grid(fields) {
  const nodes = fields.map(({ node }) => node);
  const wide = nodes.filter((node) => node.matches(".wide"));
  return element("div", "fields", ...wide, ...nodes.filter((node) => !wide.includes(node)));
}

/** @param {Member[]} members */
export function readObject(members) {
  const given = members.filter(({ read }) => read()).map(({ name, read }) => `${JSON.stringify(name)}: ${read()}`);
  return given.length > 0 ? `{${given.join(", ")}}` : "";
}

/** @param {Control} control @param {Schema} schema */
function labelled(control, schema) {
  const id = `argument-${++fieldsMade}`;
  control.id = id;
  control.setAttribute("aria-describedby", `${id}-hint`);
  const label = Object.assign(element("label", "", control.name), { htmlFor: id });
  const className = control instanceof HTMLTextAreaElement ? "field wide" : "field";
  return element("div", className, label, control, Object.assign(hint(schema), { id: `${id}-hint` }));
}

/** The description and, for a list of tagged objects such as verifiers, the fields of each type. @param {Schema} schema */
function hint(schema) {
  const types = (schema.items?.oneOf ?? []).flatMap(({ properties: { type, ...own } = {} }) =>
    type?.enum ? [`\`${type.enum[0]}\` (${Object.keys(own).join(", ")})`] : [],
  );
  const text = `${schema.description ?? ""}${types.length > 0 ? ` Each has a \`type\`: ${types.join(", ")}.` : ""}`;
  return element("small", "", ...withCode(text));
}

/** @param {Schema} schema @param {unknown} value @returns {{ control: Control, read: () => string }} */
function controlFor(schema, value) {
  const choices = schema.type === "boolean" ? [true, false] : schema.enum;
  if (choices) return choice(choices, schema.default, value);
  const texts = { value: String(value ?? ""), placeholder: String(schema.default ?? "") };
  if (schema.type === "integer" || schema.type === "number") {
    const limits = {
      min: schema.minimum ?? "",
      max: schema.maximum ?? "",
      step: schema.type === "integer" ? 1 : "any",
    };
    const control = Object.assign(element("input"), { type: "number" }, limits, texts);
    return {
      control,
      read: () => String(/^-?\d+$/.test(control.value) ? BigInt(control.value) : Number(control.value)),
    };
  }
  if (schema.type !== "string") return jsonEditor(value);
  const control = element((schema.maxLength ?? Infinity) > LONGEST_NAME ? "textarea" : "input");
  Object.assign(control, texts, { dir: "auto", autocapitalize: "off" });
  return { control, read: () => JSON.stringify(control.value) };
}

/** @param {unknown[]} choices @param {unknown} fallback @param {unknown} value */
function choice(choices, fallback, value) {
  const unset = new Option(fallback === undefined ? "default" : `default (${fallback})`, "");
  const control = element("select", "", unset, ...choices.map((one) => new Option(String(one), JSON.stringify(one))));
  control.value = JSON.stringify(value) ?? "";
  return { control, read: () => control.value };
}

/** @param {unknown} value */
function jsonEditor(value) {
  const control = Object.assign(element("textarea", "json"), { placeholder: "JSON", spellcheck: false });
  const isFlat = Array.isArray(value) && value.every((item) => typeof item !== "object");
  control.value = JSON.stringify(value, null, isFlat ? 0 : 2) ?? "";
  // Valid JSON has line breaks and tabs only between tokens, and a pasted tab would make a shell complete a word.
  const read = () => control.value.trim().replace(/[\n\t]\s*/g, " ");
  control.addEventListener("input", () => {
    try {
      JSON.parse(control.value.trim() || "null");
      control.setCustomValidity("");
    } catch (error) {
      control.setCustomValidity(`This must be JSON. ${error}`);
    }
  });
  return { control, read };
}
