// Shows what a model wrote, formatted. The server reads the Markdown and the LaTeX, and gives a tree. Only the tags and
// attributes that are listed here become part of the page.

import { post } from "./api.js";
import { element } from "./dom.js";

/** @typedef {string | { tag: string, attributes: Record<string, string>, children: Tree[] }} Tree */

const MATHML = "http://www.w3.org/1998/Math/MathML";
const HTML_TAGS = names(`a b blockquote br code details em h4 hr i li ol p pre s span strong summary table td th thead
  tr u ul`);
const MATHML_TAGS = names(`math mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot mrow mspace msqrt
  msub msubsup msup mtable mtd mtext mtr munder munderover`);
const ATTRIBUTES = names(`start accent accentunder display displaystyle form linethickness lspace mathvariant maxsize
  minsize movablelimits rspace scriptlevel stretchy symmetric width`);

/** Samples often say the same. @type {Map<string, Promise<Tree[]>>} */
const trees = new Map();

/** @param {string} list */
function names(list) {
  return new Set(list.split(/\s+/));
}

export const forgetFormatted = () => trees.clear();

/** Text as it was written, in its own writing direction. @param {string} text */
export const plain = (text) => Object.assign(element("div", "prose plain", text), { dir: "auto" });

/** A whole reply. @param {string} text */
export const prose = (text) => format(plain(text), { reply: text });

/** A final answer, or a vote. @param {string} text */
export const answer = (text) => format(element("strong", "answer plain", text), { answer: text });

/** `node` keeps its plain text until the tree comes, or for good if it does not. @param {HTMLElement} node @param {object} text */
function format(node, text) {
  const key = JSON.stringify(text);
  const tree = trees.get(key) ?? post("/playground/format", text);
  trees.set(key, tree);
  tree.then(
    (children) => {
      node.replaceChildren(build(children));
      node.classList.remove("plain");
    },
    () => trees.delete(key),
  );
  return node;
}

/** @param {Tree[]} children */
function build(children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) {
    if (typeof child === "string") fragment.append(child);
    else fragment.appendChild(emptyElement(child.tag, child.attributes)).append(build(child.children));
  }
  return fragment;
}

/** @param {string} tag @param {Record<string, string>} attributes */
function emptyElement(tag, attributes) {
  const made = HTML_TAGS.has(tag)
    ? document.createElement(tag)
    : document.createElementNS(MATHML, MATHML_TAGS.has(tag) ? tag : "mrow");
  for (const [name, value] of Object.entries(attributes)) if (ATTRIBUTES.has(name)) made.setAttribute(name, value);
  // This aligns the columns of equations. Other styles could move text over the rest of the page.
  if (tag === "mtd") made.style.textAlign = /text-align: ([\w-]+)/.exec(attributes.style ?? "")?.[1] ?? "";
  if (made instanceof HTMLAnchorElement && /^https?:\/\//.test(attributes.href ?? ""))
    Object.assign(made, { href: attributes.href, title: attributes.href, target: "_blank", rel: "noreferrer" });
  return made;
}
