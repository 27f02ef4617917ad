// The lessons that were listed or recalled, each with a way to forget it.

import { asProblem, post } from "./api.js";
import { badge, button, element } from "./dom.js";
import { plain } from "./formatted.js";

/** @typedef {import("./api.js").Data} Data */

const NONE = "No lessons here. memory/add stores one, and router/solve stores what it learns when given a namespace.";

/** @param {Data} output @param {import("./api.js").Invocation} invocation */
export function lessonsView(output, { path, body }) {
  const request = JSON.parse(body);
  const list = element("ul", "lessons");
  const failure = Object.assign(element("p", "bad"), { role: "alert" });
  let cursor = output.next;

  /** A button that does `work`, and can be pressed again if that fails. @param {string} label @param {() => Promise<void>} work */
  function action(label, work) {
    const made = button(label, async () => {
      made.disabled = true;
      failure.textContent = "";
      await work().catch((error) => (failure.textContent = asProblem(error).message));
      made.disabled = false;
    });
    return made;
  }

  /** @param {Data} lesson */
  function item({ id, lesson, score }) {
    const text = plain(lesson);
    const forget = action("Forget", async () => {
      await post("/invoke/memory/forget", { id, namespace: request.namespace });
      // The text stays in view, so that a slip can be mended by adding it again.
      text.classList.add("forgotten");
      forget.replaceWith(badge("forgotten"));
    });
    return element("li", "", text, score != null && badge(`score ${score.toFixed(2)}`), forget);
  }

  /** @param {Data} page */
  function show(page) {
    list.append(...page.lessons.map(item));
    cursor = page.next;
    more.hidden = !cursor;
  }

  const more = action("Show more", async () => show((await post(path, { ...request, cursor })).output));
  show(output);
  return [element("h3", "", "Lessons"), output.lessons.length > 0 ? list : element("p", "remark", NONE), more, failure];
}
