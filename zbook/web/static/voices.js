// Try a voice, enrol one from a clip, or remove one.

import { get, post, remove, upload, url } from "./api.js";
import { button, field, form, h, setTitle, submit } from "./dom.js";
import { createNotice } from "./notice.js";
import { createPreview } from "./preview.js";
import { fillVoices } from "./voice-options.js";

export async function voicesView({ root, signal }) {
  setTitle("Voices");
  const select = h("select");
  const enrolled = enrolledSection(refresh);

  async function refresh(chosen) {
    const { voices } = await get("/voices");
    fillVoices(select, voices, { language: navigator.language, none: "The default voice", chosen });
    enrolled.show(voices.filter((voice) => voice.enrolled));
  }

  await refresh();
  root.append(
    h("h1", { tabindex: -1 }, "Voices"),
    h("div", { class: "columns even" }, [
      trySection(select, signal),
      h("div", { class: "stack" }, enrolled.element, enrolSection(refresh)),
    ]),
  );
}

function trySection(select, signal) {
  const text = h("textarea", { rows: 5, required: true, dir: "auto" }, [
    "The lamps were lit along the quay, and the last boat had not yet come in.",
  ]);
  const notice = createNotice();
  const preview = createPreview("The spoken text", signal);
  const speak = () =>
    notice.run("Speaking…", async () => {
      const voice = select.value || "default";
      const fields = { model: "zbook", voice, input: text.value, response_format: "mp3" };
      await preview.play(await post("/v1/audio/speech", fields));
    });
  return h("section", { class: "card" }, [
    h("h2", {}, "Try a voice"),
    form(speak, [
      field("Voice", select),
      field("Text", text),
      submit("Speak", "primary"),
      notice.element,
      preview.element,
    ]),
  ]);
}

function enrolledSection(refresh) {
  const heading = h("h2", { tabindex: -1 }, "Your voices");
  const list = h("ul", { class: "lines" });
  const notice = createNotice();

  function forget(name) {
    if (!confirm(`Remove the voice “${name}”? Books that use it keep their own copy.`)) return;
    notice.run("", async () => {
      await remove(url`/api/voices/${name}`);
      await refresh();
      heading.focus();
      return `Removed ${name}.`;
    });
  }

  const row = ({ name }) =>
    h("li", {}, [
      h("bdi", {}, name),
      button("Remove", () => forget(name), { "aria-label": `Remove ${name}` }),
    ]);
  const none = h("li", { class: "quiet" }, "None yet.");
  return {
    element: h("section", { class: "card" }, heading, list, notice.element),
    show: (voices) => list.replaceChildren(...(voices.length ? voices.map(row) : [none])),
  };
}

function enrolSection(refresh) {
  const clip = h("input", { type: "file", required: true, onchange: suggestName });
  const name = h("input", { required: true, autocomplete: "off" });
  const consent = h("input", { type: "checkbox", required: true });
  const notice = createNotice();

  function suggestName() {
    name.value ||= clip.files[0]?.name.replace(/\.[^.]*$/, "") ?? "";
  }

  const enrol = ({ target }) =>
    notice.run("Enrolling. The first time, this downloads a model…", async () => {
      const path = url`/api/voices?name=${name.value.trim()}&consent=${consent.checked}`;
      const voice = await upload(path, clip.files[0]);
      target.reset();
      await refresh(voice.name);
      return `Enrolled ${voice.name}.`;
    });
  return h("section", { class: "card" }, [
    h("h2", {}, "Enrol a voice"),
    form(enrol, [
      field("A clip of one person speaking clearly", clip),
      field("Name", name),
      h("label", { class: "check" }, consent, "The speaker has agreed to have their voice cloned."),
      submit("Enrol"),
      notice.element,
    ]),
  ]);
}
