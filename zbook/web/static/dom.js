// Building and updating elements. Strings only ever become text nodes.

/** An element. A function among `attributes` is a listener; null and false are left out. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const button = (label, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, label);

export const submit = (label, kind) => h("button", { type: "submit", class: kind }, label);

let fields = 0;

export function field(label, control) {
  control.id ||= `field-${++fields}`;
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control);
}

export function form(onSubmit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    onSubmit(event);
  };
  return h("form", { onsubmit }, ...children);
}

/** Leaves equal text alone, which keeps a selection and spares a screen reader the repeat. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Runs a change that rebuilds elements, and gives focus back to the one with the same id. */
export function keepingFocus(change) {
  const focused = document.activeElement;
  change();
  if (focused.id && document.activeElement !== focused) {
    document.getElementById(focused.id)?.focus({ preventScroll: true });
  }
}

/** A function that calls `draw` only when its argument differs from the last one. */
export function whenChanged(draw) {
  let last;
  return (data) => {
    const next = JSON.stringify(data);
    if (next === last) return;
    last = next;
    keepingFocus(() => draw(data));
  };
}

/** Whether chapters and the review stand beside the text, as book.css lays them out. */
export const isWide = () => matchMedia("(min-width: 60rem)").matches;

export function announce(message) {
  document.getElementById("announcer").textContent = message;
}

export function setTitle(title) {
  document.title = `${title} · zbook`;
}
