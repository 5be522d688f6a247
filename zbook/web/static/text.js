// A chapter's text. Paragraphs hold parts of chunks, and parts hold sentences.

import { button, h, isWide, keepingFocus } from "./dom.js";

const PARAGRAPH_BREAK = "\n\n";
const STATES = { pending: "not yet spoken", flagged: "flagged", failed: "failed" };

export function createText(language, { onPlay, onReview }) {
  const element = h("div", { class: "text", lang: language, onclick });
  let views = new Map();
  let layout;
  let selected = null;
  let place = null;
  let lit = [];

  function onclick({ target }) {
    const part = target.closest(".part");
    if (!part || !getSelection().isCollapsed) return;
    onPlay(Number(part.dataset.chunk), Number(target.dataset.sentence ?? 0));
  }

  function layOut(chunks) {
    const blocks = [];
    let open = null;
    views = new Map();
    for (const { chunk, text, break_after } of chunks) {
      const mark = button("", () => onReview(chunk), { id: `passage-${chunk}`, lang: "en" });
      const parts = text.split(PARAGRAPH_BREAK).map((_, index) => {
        if (index || !open) blocks.push((open = h("p", { dir: "auto" })));
        const part = h("span", { class: "part", "data-chunk": chunk });
        open.append(index ? "" : mark, part, " ");
        return part;
      });
      views.set(chunk, { mark, parts });
      if (break_after === "chunk") continue;
      open.className = `before-${break_after}-break`;
      open = null;
    }
    element.replaceChildren(...blocks);
  }

  /** Touches only the chunks that changed, which keeps the reader's selection and scroll. */
  function show(chunks) {
    const next = JSON.stringify(chunks.map(({ chunk, text }) => [chunk, text]));
    if (next !== layout) keepingFocus(() => layOut(chunks));
    layout = next;
    for (const chunk of chunks) {
      const view = views.get(chunk.chunk);
      const drawn = JSON.stringify(chunk);
      if (view.drawn !== drawn) fill(view, chunk);
      view.drawn = drawn;
    }
    outline(true);
    light();
  }

  function outline(isOn) {
    for (const part of views.get(selected)?.parts ?? []) part.classList.toggle("selected", isOn);
  }

  function light() {
    for (const span of lit) span.classList.remove("current");
    lit = (views.get(place?.chunk)?.parts ?? []).flatMap((part) => [
      ...part.querySelectorAll(`[data-sentence="${place.sentence}"]`),
    ]);
    for (const span of lit) span.classList.add("current");
  }

  /** Marks the sentence, and scrolls along unless the reader has scrolled elsewhere. */
  function follow(chunk, sentence) {
    const wasInSight = lit.some(isInSight);
    place = { chunk, sentence };
    light();
    if (wasInSight) lit[0]?.scrollIntoView({ block: "nearest" });
  }

  function select(chunk) {
    outline(false);
    selected = chunk;
    outline(true);
    const first = views.get(chunk)?.parts[0];
    const { top } = first?.getBoundingClientRect() ?? {};
    const isWellPlaced = isWide() && top > 0 && top < innerHeight / 2;
    if (!isWellPlaced) first?.scrollIntoView({ block: "start" });
  }

  const focus = (chunk) => views.get(chunk)?.mark.focus({ preventScroll: true });
  return { element, show, follow, select, focus };
}

function isInSight(span) {
  const { top, bottom } = span.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

function fill({ mark, parts }, chunk) {
  const notes = [`Review passage ${chunk.chunk}`, STATES[chunk.state], chunk.fault];
  mark.className = `mark ${chunk.state}`;
  mark.ariaLabel = mark.title = notes.filter(Boolean).join(", ");
  let offset = 0;
  chunk.text.split(PARAGRAPH_BREAK).forEach((paragraph, index) => {
    // The server counts code points, where a string's own indices count UTF-16 units.
    const letters = [...paragraph];
    parts[index].dataset.state = chunk.state;
    parts[index].replaceChildren(...sentenceSpans(letters, offset, chunk.sentences));
    offset += letters.length + PARAGRAPH_BREAK.length;
  });
}

/** Each sentence runs up to the next one, so every letter is shown whatever the timings say. */
function sentenceSpans(letters, offset, sentences) {
  const starts = [0, ...sentences.slice(1).map(({ start }) => Math.max(0, start - offset))];
  return starts.flatMap((start, index) => {
    const words = letters.slice(start, starts[index + 1]).join("");
    return words ? h("span", { "data-sentence": index }, words) : [];
  });
}
