// The book view, at #/book/JOB/CHAPTER/CHUNK. It holds one chapter at a time, or one part of a
// very long one, whose CHAPTER is then NUMBER.PART.

import { get, url } from "./api.js";
import { createChapterList } from "./chapters.js";
import { announce, button, h, setText, setTitle } from "./dom.js";
import { chapterName } from "./format.js";
import { createJobStatus, isActive } from "./job.js";
import { bindKeys } from "./keys.js";
import { createNotice } from "./notice.js";
import { plannedJob } from "./planned-job.js";
import { createPlayer } from "./player.js";
import { poll } from "./poll.js";
import { createReview } from "./review.js";
import { createText } from "./text.js";
import { createTimeline, shareBefore } from "./timeline.js";

export async function bookView({ root, id, rest, signal }) {
  let job = await plannedJob(root, id, signal);
  if (signal.aborted) return undefined;
  let chapter = null;
  let chapterStamp;
  let wanted;

  const link = (...place) => [url`#/book/${id}`, ...place].join("/");
  const refreshNow = poll(refresh, signal);
  const notice = createNotice();
  const status = createJobStatus(refreshNow);
  const chapters = createChapterList(job, link);
  const timeline = createTimeline(link);
  const text = createText(job.language, {
    onPlay: (chunk, sentence) => player.play(chunk, sentence),
    onReview: (chunk) => go(chapter.number, chunk),
  });
  const player = createPlayer({ signal, onMove: follow, onEnd: runOn });
  const review = createReview(job, { onChange: reload, onClose: closeReview });
  const chapterTitle = h("h2", { class: "running-head", tabindex: -1, dir: "auto" });
  chapterTitle.lang = job.language;
  const turns = h("nav", { class: "turns", "aria-label": "Nearby chapters" });
  const flagCount = h("span", { class: "quiet flag-count" });

  const hasPart = (step) => chapter.part + step >= 1 && chapter.part + step <= chapter.parts;
  const partAt = (step) => chapter.number + (chapter.parts > 1 ? `.${chapter.part + step}` : "");

  function neighbour(step) {
    if (hasPart(step)) return partAt(step);
    const index = job.chapters.findIndex(({ number }) => number === chapter.number);
    return job.chapters[index + step]?.number.toString();
  }

  function holds(place) {
    if (chapter?.number !== place.chapter) return false;
    if (!place.chunk) return chapter.part === place.part;
    return chapter.chunks.some(({ chunk }) => chunk === place.chunk);
  }

  /** Changes whenever the chapter's chunks may have, which spares fetching them at every poll. */
  const stamp = (number) =>
    JSON.stringify([
      job.state,
      job.chapters.find((each) => each.number === number),
      job.flags.filter((flag) => flag.chapter === number),
    ]);

  async function refresh() {
    job = await get(url`/api/jobs/${id}`);
    if (signal.aborted) return false;
    showJob();
    if (holds(wanted) && stamp(chapter.number) !== chapterStamp) {
      await Promise.all([loadChapter(wanted), review.refresh()]);
    }
    return isActive(job);
  }

  function reload() {
    chapterStamp = null;
    return refreshNow();
  }

  function showJob() {
    status.update(job);
    chapters.update(job);
    timeline.update(job);
    review.update(job);
    showFlagCount();
  }

  function showFlagCount() {
    const place = job.flags.findIndex((flag) => flag.chunk === wanted?.chunk) + 1;
    const total = job.flags.length;
    setText(flagCount, place ? `Flag ${place} of ${total}` : `${total || "None"} flagged`);
  }

  async function loadChapter(place) {
    const before = stamp(place.chapter);
    const which = place.chunk ? url`chunk=${place.chunk}` : url`part=${place.part}`;
    const loaded = await get(url`/api/jobs/${id}/chapters/${place.chapter}?` + which);
    if (place !== wanted || signal.aborted) return;
    const isAnother = chapter?.number !== loaded.number || chapter.part !== loaded.part;
    [chapter, chapterStamp] = [loaded, before];
    text.show(chapter.chunks);
    player.load(chapter.chunks, isAnother);
    if (isAnother) showChapter();
  }

  function showChapter() {
    const turn = (to, label) => (to ? h("a", { href: link(to) }, label) : h("span"));
    const unit = (step) => (hasPart(step) ? "part" : "chapter");
    const part = chapter.parts > 1 ? ` · ${chapter.part} of ${chapter.parts}` : "";
    const isFromLink = document.activeElement.matches(".turns a, .chapters a");
    setTitle(`${chapterName(chapter)} · ${job.title}`);
    chapterTitle.textContent = chapterName(chapter) + part;
    chapterTitle.classList.toggle("unseen", !part && chapter.chunks[0].break_after === "heading");
    turns.replaceChildren(
      turn(neighbour(-1), `← Previous ${unit(-1)}`),
      turn(neighbour(1), `Next ${unit(1)} →`),
    );
    chapters.mark(chapter.number);
    markTimeline(0);
    text.follow(null);
    scrollTo(0, 0);
    if (isFromLink) chapterTitle.focus({ preventScroll: true });
  }

  const markTimeline = (share) =>
    timeline.mark(chapter.number, (chapter.part - 1 + share) / chapter.parts);

  async function move([address = job.chapters[0].number, chunk]) {
    const [number, part = 1] = String(address).split(".").map(Number);
    const place = { chapter: number, part, chunk: Number(chunk) || null };
    wanted = place;
    notice.say("");
    showFlagCount();
    try {
      if (!holds(place)) await loadChapter(place);
      if (wanted !== place) return;
      await review.open(place.chunk);
      if (wanted !== place) return;
      if (place.chunk) player.cue(place.chunk);
      text.select(place.chunk);
    } catch (error) {
      notice.fail(error);
    }
  }

  function go(...place) {
    if (location.hash !== link(...place)) history.pushState(null, "", link(...place));
    return move(place);
  }

  function follow(chunk, sentence) {
    text.follow(chunk, sentence);
    markTimeline(shareBefore(chapter.chunks, chunk, sentence));
  }

  /** Turns the page when the audio ends, unless that would close a review under the user. */
  async function runOn() {
    const next = neighbour(1);
    if (!next || wanted.chunk) return;
    await go(next);
    if (location.hash === link(next) && holds(wanted)) player.play(chapter.chunks[0].chunk, 0);
  }

  function stepFlag(step) {
    if (!job.flags.length) return announce("No passage is flagged.");
    const here = wanted.chunk ?? (player.chunk() ?? 0) - step / 2;
    const flags = step > 0 ? job.flags : job.flags.toReversed();
    const flag = flags.find(({ chunk }) => (chunk - here) * step > 0) ?? flags[0];
    return go(flag.chapter, flag.chunk);
  }

  const reviewCurrent = () => chapter && go(chapter.number, player.chunk());

  async function closeReview() {
    const { chunk } = wanted;
    if (!chunk) return;
    await go(chapter ? partAt(0) : wanted.chapter);
    text.focus(chunk);
  }

  const keys = bindKeys(signal, [
    { key: " ", shown: "Space", label: "Play or pause", act: player.toggle },
    { key: "ArrowLeft", shown: "←", label: "Previous sentence", act: () => player.step(-1) },
    { key: "ArrowRight", shown: "→", label: "Next sentence", act: () => player.step(1) },
    { key: "n", shown: "N", label: "Next flag", act: () => stepFlag(1) },
    { key: "p", shown: "P", label: "Previous flag", act: () => stepFlag(-1) },
    { key: "r", shown: "R", label: "Review this passage", act: reviewCurrent },
    { key: "Escape", shown: "Esc", label: "Close the review", act: closeReview },
  ]);
  const keyed = (label, name, key, act) =>
    button([label, h("kbd", {}, key)], act, { "aria-label": name, "aria-keyshortcuts": key });

  root.classList.add("book");
  root.replaceChildren(
    h("header", { class: "book-head" }, [
      h("div", {}, [
        h("h1", { tabindex: -1, dir: "auto" }, job.title),
        h("p", { class: "quiet", dir: "auto" }, job.author),
      ]),
      status.element,
    ]),
    h("div", { class: "side" }, chapters.element, keys),
    h("article", { class: "page" }, notice.element, chapterTitle, text.element, turns),
    review.element,
    h("section", { class: "bar", "aria-label": "Player" }, [
      timeline.element,
      h("div", { class: "row" }, [
        player.element,
        keyed("Review", "Review this passage", "R", reviewCurrent),
        player.notice,
        flagCount,
        keyed("‹ Flag", "Previous flag", "P", () => stepFlag(-1)),
        keyed("Flag ›", "Next flag", "N", () => stepFlag(1)),
      ]),
    ]),
  );
  showJob();
  await move(rest);
  return move;
}
