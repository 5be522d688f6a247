// Plays a chapter from any sentence, chunk after chunk.

import { button, h, setText } from "./dom.js";
import { createNotice } from "./notice.js";

// Browsers round a seek, and may land just before the sentence that was asked for.
const SEEK_SLACK_SECONDS = 0.05;

export function createPlayer({ signal, onMove, onEnd }) {
  const audio = h("audio", { id: "narration", ontimeupdate, onended, onerror, onpause });
  const toggleButton = button("Play", toggle, { class: "primary play" });
  const notice = createNotice();
  let chunks = [];
  let index = 0;
  let sentence = 0;
  let isPlaying = false;
  /** The URL in the audio element, or null when the place has moved away from it. */
  let source = null;

  function setPlaying(value) {
    isPlaying = value;
    setText(toggleButton, value ? "Pause" : "Play");
    if (!value) audio.pause();
    notice.say("");
  }

  function moveTo(nextIndex, nextSentence) {
    [index, sentence, source] = [nextIndex, nextSentence, null];
    onMove(chunks[index].chunk, sentence);
  }

  function start() {
    const chunk = chunks[index];
    if (signal.aborted) return;
    setPlaying(true);
    if (!chunk.audio) {
      source = null;
      audio.pause();
      if (chunk.state === "pending") return notice.say("This passage is not spoken yet.");
      setPlaying(false);
      return notice.say("This passage has no audio. Review it to retake it.", "problem");
    }
    if (source !== chunk.audio) {
      source = chunk.audio;
      if (audio.getAttribute("src") !== source || audio.error) audio.src = source;
      audio.currentTime = sentence ? (chunk.sentences[sentence]?.seconds ?? 0) : 0;
    }
    audio.play().catch((error) => error.name === "NotAllowedError" && setPlaying(false));
  }

  function ontimeupdate() {
    if (!source || source !== chunks[index].audio) return;
    const now = audio.currentTime + SEEK_SLACK_SECONDS;
    const heard = Math.max(0, chunks[index].sentences.findLastIndex(({ seconds }) => seconds <= now));
    if (heard !== sentence) onMove(chunks[index].chunk, (sentence = heard));
  }

  function onended() {
    if (!isPlaying || !source) return;
    if (index + 1 < chunks.length) return play(chunks[index + 1].chunk, 0);
    source = null;
    setPlaying(false);
    onEnd();
  }

  /** Another player on the page, or a headset's button, can pause this one. */
  function onpause() {
    if (source && audio.paused && !audio.ended) setPlaying(false);
  }

  function onerror() {
    source = null;
    setPlaying(false);
    notice.say("This passage could not be played.", "problem");
  }

  const indexOf = (number) => chunks.findIndex(({ chunk }) => chunk === number);

  function play(number, fromSentence) {
    moveTo(indexOf(number), fromSentence);
    start();
  }

  function toggle() {
    if (isPlaying) setPlaying(false);
    else if (source) start();
    else if (chunks.length) play(chunks[index].chunk, sentence);
  }

  function step(by) {
    const next = chunks[index + by];
    if (chunks[index]?.sentences[sentence + by]) moveTo(index, sentence + by);
    else if (next) moveTo(index + by, by > 0 ? 0 : Math.max(0, next.sentences.length - 1));
    else return;
    if (isPlaying) start();
  }

  /** Pauses at the start of a chunk. */
  function cue(number) {
    setPlaying(false);
    if (indexOf(number) >= 0) moveTo(indexOf(number), 0);
  }

  /** Takes another chapter, or news of this one: a passage that was waited for then plays. */
  function load(latest, isAnother) {
    chunks = latest;
    if (isAnother || index >= chunks.length) {
      [index, sentence, source] = [0, 0, null];
      setPlaying(false);
    } else if (isPlaying && !source) start();
  }

  audio.addEventListener("play", () => source && !audio.paused && setPlaying(true));
  const element = h("div", {}, toggleButton, audio);
  const chunk = () => chunks[index]?.chunk;
  return { element, notice: notice.element, play, toggle, step, cue, load, chunk };
}
