// A line that says what is under way, or what went wrong.

import { h } from "./dom.js";

export function createNotice() {
  const element = h("p", { class: "notice", role: "status" });
  let isBusy = false;

  function say(message, kind = "") {
    element.className = `notice ${kind}`;
    element.textContent = message;
  }

  const fail = (error) => say(error.message, "problem");

  /** Runs one task at a time, so a double click acts once. The task may return a last word. */
  async function run(message, task) {
    if (isBusy) return;
    isBusy = true;
    say(message, "busy");
    try {
      say((await task()) ?? "");
    } catch (error) {
      fail(error);
    } finally {
      isBusy = false;
    }
  }

  return { element, say, fail, run };
}
