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

  /** A button that does `work` and says why if that fails. @param {string} label @param {() => Promise<void>} work */
  function action(label, work) {
    const made = button(label, async () => {
      // A button that is really disabled would lose the keyboard's focus.
      if (made.ariaDisabled === "true") return;
      made.ariaDisabled = "true";
      failure.textContent = "";
      await work().catch((error) => (failure.textContent = asProblem(error).message));
      made.ariaDisabled = "false";
    });
    return made;
  }

  /** @param {Data} lesson */
  function item({ id, lesson, score }) {
    const { namespace } = request;
    const text = plain(lesson);
    const toggle = action("Forget", async () => {
      if (text.matches(".forgotten")) await post("/invoke/memory/add", { lesson, namespace });
      else await post("/invoke/memory/forget", { id, namespace });
      toggle.textContent = text.classList.toggle("forgotten") ? "Undo" : "Forget";
    });
    return element("li", "", text, score != null && badge(`score ${score.toFixed(2)}`), toggle);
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
