// Shows the view that the URL's hash names.

import { bookView } from "./book.js";
import { h } from "./dom.js";
import { planView } from "./plan.js";
import { shelfView } from "./shelf.js";
import { voicesView } from "./voices.js";

// A view fills `root` and stops when `signal` aborts. It may return a function that takes the
// rest of the path, so that it can move within itself without being built again.
const VIEWS = new Map([
  ["book", bookView],
  ["new", planView],
  ["voices", voicesView],
]);
let shown = null;

async function route() {
  const [path, query] = location.hash.split("?");
  const [, name = "", id, ...rest] = path.split("/");
  if (shown?.move && shown.name === name && shown.id === id) return shown.move(rest);

  const isFirst = !shown;
  shown?.controller.abort();
  const view = (shown = { name, id, controller: new AbortController() });
  const { signal } = view.controller;
  const root = h("div", { class: "view" });
  document.querySelector("main").replaceChildren(root);
  scrollTo(0, 0);
  for (const link of document.querySelectorAll(".masthead a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  try {
    const show = VIEWS.get(name) ?? shelfView;
    view.move = await show({ root, id, rest, query: new URLSearchParams(query), signal });
  } catch (error) {
    root.replaceChildren(
      h("h1", { tabindex: -1 }, "This cannot be shown"),
      h("p", { class: "problem", role: "alert" }, error.message),
      h("p", {}, h("a", { href: "#/" }, "Back to the shelf")),
    );
  }
  if (!isFirst && document.activeElement === document.body) {
    root.querySelector("h1")?.focus({ preventScroll: true });
  }
}

function pauseOthers({ target }) {
  for (const audio of document.querySelectorAll("audio")) if (audio !== target) audio.pause();
}

addEventListener("hashchange", route);
document.addEventListener("play", pauseOthers, true);
route();
