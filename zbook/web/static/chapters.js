// The list of a book's chapters, with their progress and flags.

import { h, isWide, setText } from "./dom.js";
import { chapterName, duration } from "./format.js";

export function createChapterList({ chapters, language }, link) {
  const rows = new Map(chapters.map((chapter) => [chapter.number, createRow(chapter)]));
  const list = h("ol", {}, [...rows.values()].map(({ anchor }) => h("li", {}, anchor)));
  const details = h("details", { open: isWide(), ontoggle: reveal }, [
    h("summary", {}, "Chapters"),
    list,
  ]);
  let current;

  function createRow(chapter) {
    const flags = h("span", { class: "badge" });
    const state = h("small");
    const name = h("span", { class: "name", lang: language, dir: "auto" }, chapterName(chapter));
    // Only the current chapter is a tab stop, or hundreds would stand before the text.
    const anchor = h("a", { href: link(chapter.number), tabindex: -1, onkeydown: rove }, [
      name,
      flags,
      state,
    ]);
    return { anchor, flags, state };
  }

  function rove(event) {
    const item = event.target.parentElement;
    const targets = {
      ArrowDown: item.nextElementSibling,
      ArrowUp: item.previousElementSibling,
      Home: list.firstElementChild,
      End: list.lastElementChild,
    };
    if (!(event.key in targets)) return;
    event.preventDefault();
    targets[event.key]?.firstElementChild.focus();
  }

  function update(job) {
    const flagged = new Map();
    for (const { chapter } of job.flags) flagged.set(chapter, (flagged.get(chapter) ?? 0) + 1);
    for (const { number, done, chunks, seconds } of job.chapters) {
      const row = rows.get(number);
      if (!row) continue;
      setText(row.flags, flagged.has(number) ? `⚑ ${flagged.get(number)}` : "");
      setText(row.state, done < chunks ? `${Math.floor((100 * done) / chunks)}%` : duration(seconds));
    }
  }

  /** Scrolls the list alone: scrollIntoView would move the page too. */
  function reveal() {
    if (!current) return;
    const { offsetTop, offsetHeight } = current.parentElement;
    const top = offsetTop - list.scrollTop;
    if (top < 0 || top + offsetHeight > list.clientHeight) {
      list.scrollTop = offsetTop - list.clientHeight / 2;
    }
  }

  function mark(number) {
    if (current) Object.assign(current, { ariaCurrent: null, tabIndex: -1 });
    current = rows.get(number)?.anchor;
    if (current) Object.assign(current, { ariaCurrent: "page", tabIndex: 0 });
    if (isWide()) reveal();
    else details.open = false;
  }

  const element = h("nav", { class: "chapters", "aria-label": "Chapters" }, details);
  return { element, update, mark };
}
