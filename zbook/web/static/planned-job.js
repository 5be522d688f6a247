// A job that was just started has no chapters until its book has been read.

import { get, url } from "./api.js";
import { h, setTitle } from "./dom.js";
import { createJobStatus } from "./job.js";
import { poll } from "./poll.js";

/** The job once it has chapters. Until then, `root` shows its status. */
export async function plannedJob(root, id, signal) {
  const load = () => get(url`/api/jobs/${id}`);
  const first = await load();
  if (first.chapters.length || signal.aborted) return first;

  const planned = Promise.withResolvers();
  const waiting = new AbortController();
  const status = createJobStatus(poll(refresh, AbortSignal.any([signal, waiting.signal])));

  async function refresh() {
    const job = await load();
    status.update(job);
    if (job.chapters.length) planned.resolve(job);
    return true;
  }

  setTitle(first.title);
  status.update(first);
  root.append(h("h1", { tabindex: -1, dir: "auto" }, first.title), status.element);
  return planned.promise.finally(() => waiting.abort());
}
