// An uploaded book before it starts: what will be read, and by whom.

import { get, post, url } from "./api.js";
import { button, field, h, setTitle, whenChanged } from "./dom.js";
import { chapterName, count, duration, languageName } from "./format.js";
import { createNotice } from "./notice.js";
import { createPreview } from "./preview.js";
import { base, fillVoices } from "./voice-options.js";

const KINDS = {
  contents: "the table of contents",
  index: "the index",
  licence: "the licence",
  notes: "notes",
  markers: "note markers",
  pages: "page numbers",
  pictures: "the text of pictures",
  hidden: "hidden text",
};
const MOST_LISTED = 50;

export async function planView({ root, id, query, signal }) {
  setTitle("New book");
  const [{ voices }, formats] = await Promise.all([get("/voices"), get("/api/formats")]);
  const keep = new Set(query.getAll("keep"));
  const heading = h("h1", { tabindex: -1, dir: "auto" }, "New book");
  const summary = h("p", { class: "quiet" });
  const contents = h("div", { class: "stack" });
  const planning = createNotice();
  const notice = createNotice();
  const sample = createPreview("Sample", signal);
  const controls = {
    voice: h("select", { onchange: replan }),
    dialogue_voice: h("select", { onchange: replan }),
    language: h("input", { onchange: replan, value: query.get("language"), autocapitalize: "off" }),
    format: h("select", { onchange: remember }, formats.output.map((name) => new Option(name))),
  };
  const showVoices = whenChanged((language) => {
    const fill = (name, none) =>
      fillVoices(controls[name], voices, { language, none, chosen: query.get(name) });
    fill("voice", "The built-in voice");
    fill("dialogue_voice", "The same voice");
  });
  const showContents = whenChanged(({ plan }) =>
    contents.replaceChildren(skippedSection(plan.skipped, keep, replan), chapterSection(plan)),
  );
  let latest;

  const settings = () =>
    Object.entries(controls)
      .map(([name, control]) => [name, control.value.trim()])
      .filter(([, value]) => value);
  const send = (action) =>
    post(url`/api/uploads/${id}/${action}`, { ...Object.fromEntries(settings()), keep: [...keep] });

  function remember() {
    query = new URLSearchParams([...settings(), ...[...keep].map((kind) => ["keep", kind])]);
    if (!signal.aborted) history.replaceState(null, "", `${url`#/new/${id}`}?${query}`);
  }

  async function replan() {
    remember();
    planning.say("Reading the book…", "busy");
    const request = (latest = send("plan").then((response) => response.json()));
    try {
      const plan = await request;
      if (request === latest && !signal.aborted) show(plan);
    } catch (error) {
      if (request === latest) planning.fail(error);
    }
  }

  function show(plan) {
    const language = languageName(plan.language);
    const facts = [plan.author, language, `about ${duration(plan.seconds)}`];
    setTitle(plan.title);
    heading.textContent = plan.title;
    summary.textContent = facts.filter(Boolean).join(" · ");
    controls.language.placeholder = plan.language;
    showVoices(plan.language);
    const chosen = [controls.voice.value, controls.dialogue_voice.value];
    const isForeign = (voice) => voice.language && base(voice.language) !== base(plan.language);
    const foreign = voices.find((voice) => chosen.includes(voice.name) && isForeign(voice));
    if (!foreign) planning.say("");
    else planning.say(`${foreign.name} is not made for ${language}. Hear a sample first.`, "problem");
    showContents({ plan, keep: [...keep] });
  }

  const hear = () => notice.run("Speaking a sample…", async () => sample.play(await send("sample")));
  const start = () =>
    notice.run("Starting…", async () => {
      const { job } = await (await send("render")).json();
      if (!signal.aborted) location.replace(url`#/book/${job}`);
    });

  showVoices("en");
  controls.format.value = formats.output.find((f) => f === query.get("format")) ?? formats.default;
  const choices = h("section", { class: "card stack", "aria-label": "Choices" }, [
    h("h2", {}, "Narration"),
    field("Voice", controls.voice),
    field("Dialogue voice", controls.dialogue_voice),
    h("div", { class: "pair" }, [
      field("Language code", controls.language),
      field("Format", controls.format),
    ]),
    h("div", { class: "row" }, [
      button("Start", start, { class: "primary" }),
      button("Hear a sample", hear),
    ]),
    notice.element,
    sample.element,
  ]);
  root.append(
    h("header", {}, heading, summary, planning.element),
    h("div", { class: "columns" }, choices, contents),
  );
  replan();
}

function chapterSection({ chapters, language }) {
  const row = (chapter) =>
    h("li", {}, [
      h("span", { lang: language, dir: "auto" }, chapterName(chapter)),
      h("span", { class: "quiet" }, duration(chapter.seconds)),
    ]);
  return h("section", { class: "card" }, [
    h("h2", {}, count(chapters.length, "chapter")),
    h("ol", { class: "lines" }, chapters.map(row)),
  ]);
}

function skippedSection(skipped, keep, onChange) {
  const rows = [...Object.keys(KINDS), null].flatMap((kind) => {
    const items = skipped.filter((item) => (item.kind in KINDS ? item.kind : null) === kind);
    if (!items.length && !keep.has(kind)) return [];
    const choice = kind ? keepBox(kind, keep, onChange) : h("span", {}, "Cannot be read aloud");
    return h("li", {}, choice, items.length > 0 && skippedItems(items));
  });
  return h("section", { class: "card" }, [
    h("h2", {}, "Skipped"),
    rows.length
      ? h("ul", { class: "lines skipped" }, rows)
      : h("p", { class: "quiet" }, "Nothing. The whole book will be read."),
  ]);
}

function keepBox(kind, keep, onChange) {
  function onchange({ target }) {
    if (target.checked) keep.add(kind);
    else keep.delete(kind);
    onChange();
  }
  const box = h("input", { type: "checkbox", id: `keep-${kind}`, checked: keep.has(kind), onchange });
  return h("label", { class: "check" }, box, `Read ${KINDS[kind]} after all`);
}

function skippedItems(items) {
  const chars = items.reduce((sum, item) => sum + item.chars, 0);
  const line = (item) => h("li", {}, h("bdi", {}, item.what), `: ${item.reason}`);
  return h("details", { class: "quiet", open: items.length <= 3 }, [
    h("summary", {}, `${count(items.length, "item")}, ${count(chars, "character")}`),
    h("ul", {}, items.slice(0, MOST_LISTED).map(line)),
    items.length > MOST_LISTED && `and ${items.length - MOST_LISTED} more`,
  ]);
}
