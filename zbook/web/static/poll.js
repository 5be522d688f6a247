// Keeps a view up to date.

import { setText } from "./dom.js";

const BUSY_MS = 1000;
const IDLE_MS = 4000;

/**
 * Calls `refresh`, which says whether work is under way, until `signal` aborts. Calls never
 * overlap, so an old answer cannot replace a newer one. Returns a function that refreshes now.
 */
export function poll(refresh, signal) {
  const connection = document.getElementById("connection");
  let timer;
  let last = Promise.resolve();

  async function once() {
    clearTimeout(timer);
    if (signal.aborted) return;
    let isBusy = false;
    let problem = "";
    try {
      isBusy = await refresh();
    } catch (error) {
      problem = error.message;
    }
    if (signal.aborted) return;
    setText(connection, problem);
    timer = setTimeout(now, isBusy ? BUSY_MS : IDLE_MS);
  }

  const now = () => (last = last.then(once));
  timer = setTimeout(now, BUSY_MS);
  document.addEventListener("visibilitychange", now, { signal });
  signal.addEventListener("abort", () => setText(connection, ""));
  return now;
}
