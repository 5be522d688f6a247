// Keyboard shortcuts, and the list that shows them.

import { h } from "./dom.js";

const SETTING = "zbook-shortcuts";

/** Whether the focused element has its own use for the key. */
function isTaken({ target, key }) {
  if (key === "Escape") return false;
  if (target.matches("textarea, select, input:not([type=checkbox])")) return true;
  if (target.matches("audio")) return key === " " || key.startsWith("Arrow");
  return key === " " && target.matches("button, summary, input");
}

export function bindKeys(signal, shortcuts) {
  // Speech input and some screen readers send single letters, so these can be turned off.
  const enabled = h("input", {
    type: "checkbox",
    checked: localStorage.getItem(SETTING) !== "off",
    onchange: () => localStorage.setItem(SETTING, enabled.checked ? "on" : "off"),
  });

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const shortcut = shortcuts.find(({ key }) => key.toLowerCase() === event.key?.toLowerCase());
    if (!shortcut || !enabled.checked || isTaken(event)) return;
    event.preventDefault();
    shortcut.act();
  }
  document.addEventListener("keydown", onKey, { signal });

  const row = ({ shown, label }) => h("li", {}, h("span", {}, label), h("kbd", {}, shown));
  return h("details", { class: "keys", open: true }, [
    h("summary", {}, "Keys"),
    h("ul", {}, shortcuts.map(row)),
    h("label", { class: "check" }, enabled, "Use these keys"),
  ]);
}
