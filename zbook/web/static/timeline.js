// The whole book as a strip: chapters, how much is spoken, flags and the place being heard.

import { h, whenChanged } from "./dom.js";
import { chapterName } from "./format.js";

const MOST_DIVIDED = 80;

const lengthOf = (parts) => parts.reduce((sum, { seconds }) => sum + seconds, 0);

/** How far through a chapter's chunks a sentence starts, from 0 to 1. */
export function shareBefore(chunks, number, sentence) {
  const index = chunks.findIndex(({ chunk }) => chunk === number);
  const within = chunks[index].sentences[sentence]?.seconds ?? 0;
  return (lengthOf(chunks.slice(0, index)) + within) / (lengthOf(chunks) || 1);
}

export function createTimeline(link) {
  const strip = h("div", { class: "strip", "aria-hidden": "true" });
  const marks = h("div");
  const head = h("div", { class: "playhead" });
  const spans = new Map();
  let total = 1;

  const percent = (seconds) => `${(100 * seconds) / total}%`;

  const showChapters = whenChanged((chapters) => {
    let start = 0;
    total = lengthOf(chapters) || 1;
    strip.classList.toggle("divided", chapters.length <= MOST_DIVIDED);
    while (strip.children.length > chapters.length) strip.lastChild.remove();
    chapters.forEach((chapter, index) => {
      const part = strip.children[index] ?? strip.appendChild(h("a", { tabindex: -1 }));
      Object.assign(part, { href: link(chapter.number), title: chapterName(chapter) });
      part.style.flexGrow = chapter.seconds;
      part.style.setProperty("--done", `${(100 * chapter.done) / chapter.chunks}%`);
      spans.set(chapter.number, { start, seconds: chapter.seconds });
      start += chapter.seconds;
    });
  });

  const showFlags = whenChanged(({ flags }) => marks.replaceChildren(...flags.map(flagMark)));

  function flagMark({ chapter, chunk, fault, seconds }) {
    const title = `Passage ${chunk}: ${fault}`;
    const anchor = h("a", { class: "flag", href: link(chapter, chunk), title, tabindex: -1 });
    anchor.style.left = percent(seconds);
    return anchor;
  }

  return {
    element: h("nav", { class: "timeline", "aria-label": "Timeline" }, strip, head, marks),
    update(job) {
      showChapters(job.chapters);
      showFlags({ flags: job.flags, total });
    },
    mark(chapter, share) {
      const { start, seconds } = spans.get(chapter);
      head.style.left = percent(start + share * seconds);
    },
  };
}
