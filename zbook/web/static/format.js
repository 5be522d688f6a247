// Numbers and codes, as people read them.

const LANGUAGE_NAMES = new Intl.DisplayNames("en", { type: "language" });

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function duration(seconds) {
  if (seconds < 59.5) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function size(bytes) {
  if (bytes < 1e6) return `${Math.ceil(bytes / 1e3)} kB`;
  return bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

export function languageName(code) {
  try {
    return LANGUAGE_NAMES.of(code);
  } catch {
    return code; // A book may declare anything as its language.
  }
}

export const chapterName = (chapter) => chapter.title || `Chapter ${chapter.number}`;
