// A player for audio that a request answers with.

import { h } from "./dom.js";

export function createPreview(label, signal) {
  const element = h("audio", { controls: true, hidden: true, "aria-label": label });
  const release = () => URL.revokeObjectURL(element.src);
  signal.addEventListener("abort", release);

  async function play(response) {
    const sound = await response.blob();
    if (signal.aborted) return;
    release();
    element.src = URL.createObjectURL(sound);
    element.hidden = false;
    // A browser may refuse to start so long after the click. The controls are there for that.
    element.play().catch(() => {});
  }

  return { element, play };
}
