// The shelf: every job, and the way to add a book.

import { get, upload, url } from "./api.js";
import { h, setTitle, whenChanged } from "./dom.js";
import { createJobStatus, isActive } from "./job.js";
import { createNotice } from "./notice.js";
import { poll } from "./poll.js";

const ONE_OF = new Intl.ListFormat("en-GB", { type: "disjunction" });

export async function shelfView({ root, signal }) {
  setTitle("Shelf");
  const formats = await get("/api/formats");
  const list = h("ul", { class: "shelf", "aria-label": "Books" });
  const cards = new Map();
  const refreshNow = poll(refresh, signal);
  const arrange = whenChanged((ids) => {
    list.replaceChildren(...ids.map((id) => cards.get(id).element));
  });
  let order = [];

  async function refresh() {
    const jobs = await get("/api/jobs");
    for (const job of jobs) {
      if (!cards.has(job.job)) cards.set(job.job, createCard(job.job, refreshNow));
      cards.get(job.job).update(job);
    }
    // Books keep their places while the shelf is open, so none moves from under the pointer.
    const ids = new Set(jobs.map(({ job }) => job));
    const kept = new Set(order.filter((id) => ids.has(id)));
    order = [...[...ids].filter((id) => !kept.has(id)), ...kept];
    arrange(order);
    return jobs.some(isActive);
  }

  root.append(h("h1", { tabindex: -1 }, "Shelf"), dropZone(formats.input, signal), list);
  await refreshNow();
}

function createCard(id, refresh) {
  const status = createJobStatus(refresh);
  const href = url`#/book/${id}`;
  const jacket = h("a", { href, class: "cover", tabindex: -1, "aria-hidden": "true" });
  const names = h("div");
  const showBook = whenChanged(({ title, author, has_cover }) => {
    jacket.replaceChildren(
      has_cover
        ? h("img", { src: url`/api/jobs/${id}/cover`, alt: "", loading: "lazy" })
        : typographicCover(title, author),
    );
    names.replaceChildren(
      h("h2", { dir: "auto" }, h("a", { href, id: `book-${id}` }, title)),
      h("p", { class: "quiet", dir: "auto" }, author),
    );
  });
  return {
    element: h("li", { class: "book-card" }, jacket, h("div", {}, names, status.element)),
    update(job) {
      showBook({ title: job.title, author: job.author, has_cover: job.has_cover });
      status.update(job);
    },
  };
}

function typographicCover(title, author) {
  const cover = h("div", { class: "typographic", dir: "auto" }, [
    h("b", {}, title),
    h("span", {}, author),
  ]);
  const hue = [...title].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 0);
  cover.style.setProperty("--hue", hue);
  return cover;
}

function dropZone(formats, signal) {
  const notice = createNotice();
  const input = h("input", { type: "file", class: "unseen", onchange: () => add([...input.files]) });
  const zone = h("div", { class: "drop" }, [
    h("label", { class: "button primary" }, input, "Choose a book"),
    h("p", { class: "quiet" }, `or drop one here: ${ONE_OF.format(formats)}.`),
    notice.element,
  ]);

  function add(files) {
    input.value = "";
    if (files.length > 1) notice.say("Add one book at a time.", "problem");
    if (files.length !== 1) return;
    notice.run(`Opening ${files[0].name}…`, async () => {
      const added = await upload(url`/api/uploads?name=${files[0].name}`, files[0]);
      if (!signal.aborted) location.hash = url`#/new/${added.upload}`;
    });
  }

  // The whole window takes the drop, or a near miss would replace the page with the file.
  function onDrag(event) {
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop") add([...event.dataTransfer.files]);
  }
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, onDrag, { signal });
  return zone;
}
