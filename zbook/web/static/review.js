// The review of one chunk: what was heard, its takes, and the ways to mend it.

import { get, post, url } from "./api.js";
import { button, field, form, h, setText, submit, whenChanged } from "./dom.js";
import { duration } from "./format.js";
import { isActive } from "./job.js";
import { createNotice } from "./notice.js";

// A run ends where the next word starts, so it holds that word's opening quotation mark.
const TAIL = /\s+\p{P}*$/u;

export function createReview(job, { onChange, onClose }) {
  const inBook = { lang: job.language, dir: "auto" };
  const heading = h("h2", { id: "review-heading", tabindex: -1 });
  const verdict = h("span");
  const heard = h("div");
  const takes = h("ul", { class: "takes" });
  const text = h("textarea", { rows: 5, required: true, oninput: keepDraft, ...inBook });
  const written = h("input", { required: true, autocapitalize: "off", ...inBook });
  const spoken = h("input", { required: true, autocapitalize: "off", ...inBook });
  const notice = createNotice();
  /** Corrections that are typed but not sent, by chunk, so that stepping away loses none. */
  const drafts = new Map();
  let wanted = null;
  let chunk = null;
  let isAwaited = false;

  const showHeard = whenChanged((words) => heard.replaceChildren(...comparison(words, inBook)));
  const showTakes = whenChanged((shown) =>
    takes.replaceChildren(...shown.takes.map((take) => takeRow(take, shown, accept))),
  );

  function keepDraft() {
    if (text.value === chunk.text) drafts.delete(chunk.chunk);
    else drafts.set(chunk.chunk, text.value);
  }

  async function refresh() {
    if (!wanted) return;
    const latest = await get(url`/api/jobs/${job.job}/chunks/${wanted}`);
    if (latest.chunk !== wanted) return;
    chunk = latest;
    setText(heading, `Passage ${chunk.chunk}`);
    setText(verdict, chunk.state === "pending" ? "not yet spoken" : (chunk.fault ?? ""));
    verdict.className = chunk.fault ? "badge" : "quiet";
    showHeard(chunk.heard === null ? null : chunk.words);
    showTakes({ takes: chunk.takes, take: chunk.take, isFlagged: chunk.state === "flagged" });
    if (drafts.get(chunk.chunk) === chunk.text) drafts.delete(chunk.chunk);
    const value = drafts.get(chunk.chunk) ?? chunk.text;
    if (text.value !== value) text.value = value;
  }

  async function open(number) {
    wanted = number;
    isAwaited = false;
    await refresh();
    if (wanted !== number) return;
    for (const audio of takes.querySelectorAll("audio")) audio.pause();
    element.hidden = !number;
    notice.say("");
    element.scrollTop = 0;
    heading.focus({ preventScroll: true });
  }

  function update(latest) {
    job = latest;
    if (!isAwaited || (isActive(job) && !job.error)) return;
    isAwaited = false;
    if (job.error) notice.say(job.error, "problem");
    else notice.say(job.state === "done" ? "Done. The audiobook is up to date." : "Stopped.");
  }

  async function send(message, path, fields, afterwards) {
    await notice.run(message, async () => {
      await post(url`/api/jobs/${job.job}` + path, fields);
      afterwards?.();
      isAwaited = true;
      return message;
    });
    await onChange();
  }

  function accept(take) {
    send(`Using take ${take}…`, `/chunks/${chunk.chunk}/accept`, { take });
  }

  function retake() {
    const fields = text.value === chunk.text ? {} : { text: text.value };
    send("Speaking it again…", `/chunks/${chunk.chunk}/retake`, fields);
  }

  function pronounce({ target }) {
    const fields = { written: written.value.trim(), spoken: spoken.value.trim() };
    const message = `Speaking every passage with “${fields.written}” again…`;
    send(message, "/pronunciations", fields, () => target.reset());
  }

  const element = h("section", { class: "review", "aria-labelledby": heading.id, hidden: true }, [
    h("header", {}, [
      heading,
      verdict,
      button("Close", onClose, { "aria-keyshortcuts": "Escape" }),
      notice.element,
    ]),
    heard,
    takes,
    form(retake, field("Text to speak", text), submit("Retake", "primary")),
    h("details", {}, [
      h("summary", {}, "Add a pronunciation"),
      form(pronounce, [
        h("div", { class: "pair" }, field("Written", written), field("Spoken as", spoken)),
        submit("Apply to the whole book"),
      ]),
    ]),
  ]);
  return { element, open, refresh, update };
}

function comparison(words, inBook) {
  if (!words) return [h("p", { class: "quiet" }, "The words of this take were not checked.")];
  const aloud = (label) => h("span", { class: "unseen", lang: "en" }, `${label}: `);
  const marked = (tag, label, run) => run && h(tag, {}, aloud(label), run.replace(TAIL, ""));
  const runs = words.flatMap(({ written, heard }) => {
    if (written === heard) return written;
    const [tail] = (written || heard).match(TAIL) ?? [" "];
    const between = written && heard && " ";
    return [marked("del", "written", written), between, marked("ins", "heard", heard), tail];
  });
  return [
    h("p", { class: "legend", "aria-hidden": "true" }, [
      h("del", {}, "written, not heard"),
      " ",
      h("ins", {}, "heard instead"),
    ]),
    h("p", { class: "comparison", ...inBook }, runs),
  ];
}

function takeRow({ take, seconds, fault, audio }, shown, accept) {
  const isChosen = take === shown.take;
  const isSettled = isChosen && !shown.isFlagged;
  const action = isChosen ? "Accept" : "Use";
  const label = isSettled ? "In use" : action;
  return h("li", { class: isChosen ? "chosen" : null }, [
    h("p", {}, [
      h("b", {}, `Take ${take} `),
      h("span", { class: "quiet" }, [duration(seconds), fault].filter(Boolean).join(" · ")),
    ]),
    // Not `disabled`, which would drop the focus of whoever has just chosen this take.
    button(label, () => isSettled || accept(take), {
      id: `take-${take}`,
      "aria-label": `${label} take ${take}`,
      "aria-disabled": isSettled && "true",
    }),
    h("audio", { controls: true, preload: "metadata", src: audio, "aria-label": `Take ${take}` }),
  ]);
}
