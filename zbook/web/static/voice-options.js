// The listed voices, as groups of options for a <select>.

import { h } from "./dom.js";
import { languageName } from "./format.js";

export const base = (language) => language.toLowerCase().split(/[-_]/)[0];

/** Refills `select`, with the voices for `language` first, and chooses `chosen` if it is there. */
export function fillVoices(select, voices, { language, none, chosen = select.value }) {
  const groups = new Map([
    [languageName(base(language)), []],
    ["Your voices", []],
    ["Many languages", []],
  ]);
  const groupOf = (voice) => {
    if (voice.enrolled) return "Your voices";
    return voice.language ? languageName(base(voice.language)) : "Many languages";
  };
  for (const label of voices.map(groupOf).sort()) groups.set(label, []);
  for (const voice of voices) groups.get(groupOf(voice)).push(new Option(voice.name, voice.name));
  const filled = [...groups].filter(([, options]) => options.length);
  select.replaceChildren(
    new Option(none, ""),
    ...filled.map(([label, options]) => h("optgroup", { label }, options)),
  );
  select.value = voices.some(({ name }) => name === chosen) ? chosen : "";
}
