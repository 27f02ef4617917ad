// A form made from a function's input schema. An empty field is not sent, so the server's defaults apply. Values are
// read as JSON text, never as JavaScript numbers, which would round a 64-bit seed.

import { element, folded } from "./dom.js";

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
/** @typedef {{ node: HTMLElement, read: () => string }} Field `read` gives JSON, or nothing for an empty field. */

/** In view even when the example leaves them out. */
const USUAL = new Set(["prompt", "model", "strategy", "n", "k"]);
/** Strings that may be longer than this get several lines. */
const LONGEST_NAME = 1000;

let fieldsMade = 0;

/** @param {Schema} schema @param {Record<string, unknown>} example @returns {Field} */
export function argumentsForm(schema, example) {
  const isWide = (/** @type {Field} */ { node }) => Number(node.matches(".field.wide"));
  // Wide fields first, so that the narrow ones pair up.
  const fields = members(schema, example).sort((one, other) => isWide(other) - isWide(one));
  const isUsual = (/** @type {string} */ name) =>
    name in example || USUAL.has(name) || !!schema.required?.includes(name);
  const nodes = (/** @type {boolean} */ usual) =>
    fields.filter(({ name }) => isUsual(name) === usual).map(({ node }) => node);
  const rest = nodes(false);
  const more = folded(`More arguments (${rest.length})`, element("div", "fields", ...rest));
  // The browser cannot point at a mistake that is folded away.
  more.addEventListener("invalid", () => (more.open = true), true);
  const node = element("div", "", element("div", "fields", ...nodes(true)), rest.length > 0 && more);
  return { node, read: () => readObject(fields) || "{}" };
}

/** @param {Schema} schema @param {any} values @param {boolean} isNeeded Whether the object itself must be given. */
function members(schema, values, isNeeded = true) {
  return Object.entries(schema.properties ?? {}).map(([name, member]) => {
    const isRequired = isNeeded && !!schema.required?.includes(name);
    return { name, ...(member.properties ? group : field)(name, member, values?.[name], isRequired) };
  });
}

/** @param {(Field & { name: string })[]} fields */
function readObject(fields) {
  const given = fields.filter(({ read }) => read()).map(({ name, read }) => `${JSON.stringify(name)}: ${read()}`);
  return given.length > 0 ? `{${given.join(", ")}}` : "";
}

/** @param {string} name @param {Schema} schema @param {unknown} value @param {boolean} isRequired @returns {Field} */
function group(name, schema, value, isRequired) {
  const fields = members(schema, value, isRequired);
  const inner = element("div", "fields", ...fields.map(({ node }) => node));
  const node = element("fieldset", "wide", element("legend", "", name), hint(schema), inner);
  return { node, read: () => readObject(fields) };
}

/** @param {string} name @param {Schema} schema @param {unknown} value @param {boolean} isRequired @returns {Field} */
function field(name, schema, value, isRequired) {
  const { control, read } = controlFor(schema, value);
  const id = `argument-${++fieldsMade}`;
  Object.assign(control, { id, required: isRequired });
  control.setAttribute("aria-describedby", `${id}-hint`);
  const label = Object.assign(element("label", "", name), { htmlFor: id });
  const className = control instanceof HTMLTextAreaElement ? "field wide" : "field";
  const node = element("div", className, label, control, Object.assign(hint(schema), { id: `${id}-hint` }));
  return { node, read: () => control.value && read() };
}

/** The description and, for a list of tagged objects such as verifiers, the fields of each type. @param {Schema} schema */
function hint(schema) {
  const types = (schema.items?.oneOf ?? []).flatMap(({ properties: { type, ...own } = {} }) =>
    type?.enum ? [`\`${type.enum[0]}\` (${Object.keys(own).join(", ")})`] : [],
  );
  const text = `${schema.description ?? ""}${types.length > 0 ? ` Each has a \`type\`: ${types.join(", ")}.` : ""}`;
  return element("small", "", ...withCode(text));
}

/** Descriptions mark names with backticks. @param {string} text */
export const withCode = (text) => text.split("`").map((part, place) => (place % 2 ? element("code", "", part) : part));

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
  control.value = JSON.stringify(value, null, 2) ?? "";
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
