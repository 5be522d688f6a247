// A job's progress and what can be done with it, for the shelf and the book view.

import { post, url } from "./api.js";
import { announce, button, h, setText, whenChanged } from "./dom.js";
import { count, size } from "./format.js";
import { createNotice } from "./notice.js";

export const isActive = (job) => job.state === "queued" || job.state === "running";

function describe(job) {
  const percent = `${Math.floor((100 * job.done) / (job.chunks || 1))}%`;
  if (job.state === "done") return "Finished";
  if (job.state === "queued") return "Waiting to start";
  if (job.state === "unfinished") return `Stopped at ${percent}`;
  if (!job.chunks) return "Reading the book";
  return job.done < job.chunks ? `Speaking, ${percent}` : "Finishing";
}

function downloads(files) {
  const link = (file, label) =>
    h("a", { href: file.url, download: file.name, class: label ? "button" : null }, [
      label ?? file.name,
      h("small", {}, ` ${size(file.bytes)}`),
    ]);
  if (files.length < 2) return files.map((file) => link(file, "Download"));
  const list = h("ul", {}, files.map((file) => h("li", {}, link(file))));
  return [h("details", {}, h("summary", {}, `Download ${count(files.length, "file")}`), list)];
}

export function createJobStatus(refresh) {
  let job;
  const state = h("span");
  const flagged = h("span", { class: "badge" });
  const progress = h("progress", { "aria-label": "Passages spoken" });
  const error = h("p", { class: "notice problem", role: "status" });
  const notice = createNotice();
  const files = h("div", { class: "files" });
  const showFiles = whenChanged((all) => files.replaceChildren(...downloads(all)));
  const toggle = button("", () =>
    notice.run("", async () => {
      await post(url`/api/jobs/${job.job}/${isActive(job) ? "stop" : "resume"}`);
      await refresh();
    }),
  );

  const isBare = () => !job.chunks && !isActive(job);
  const dismiss = button("", () =>
    notice.run("", async () => {
      await post(url`/api/jobs/${job.job}/dismiss`);
      if (isBare()) location.hash = "#/";
      await refresh();
    }),
  );

  function update(latest) {
    if (job && job.state !== latest.state) announce(`${latest.title}: ${describe(latest)}`);
    job = latest;
    setText(state, describe(job));
    setText(flagged, job.flagged ? `${job.flagged.toLocaleString("en")} flagged` : "");
    setText(error, job.error ?? "");
    Object.assign(progress, { max: job.chunks || 1, value: job.done, hidden: job.state === "done" });
    setText(toggle, isActive(job) ? "Stop" : "Resume");
    toggle.ariaLabel = `${toggle.textContent} ${job.title}`;
    toggle.hidden = isActive(job) ? !job.can_stop : job.state === "done";
    setText(dismiss, isBare() ? "Remove" : "Dismiss the message");
    dismiss.hidden = !job.error && !isBare();
    showFiles(job.files);
  }

  const element = h("div", { class: "job-status" }, [
    h("div", { class: "job-progress" }, h("p", { class: "job-state" }, state, " ", flagged), progress),
    h("div", { class: "row" }, toggle, files, dismiss),
    error,
    notice.element,
  ]);
  return { element, update };
}
