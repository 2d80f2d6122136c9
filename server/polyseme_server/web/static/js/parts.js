// Pieces that several views show.

import { decimal, h } from "./dom.js";

export function intro(title, ...lede) {
  return h("div.intro", {}, h("h1", {}, title), h("p", {}, lede));
}

export function note(...content) {
  return h("p.note", {}, content);
}

/** A word that leads to its senses. */
export function wordLink(page, word) {
  const href = page.space.senseCount
    ? page.link("browse", { q: word })
    : page.link("context", { word, a: "", b: "" });
  return h("a.word", { href, title: word }, word);
}

/** Scored words with a bar each. Cosines fill it at 1; other scores pass their own `full`. */
export function wordBars(page, words, { full = 1, isNew } = {}) {
  if (!words.length) return note("No words.");
  const row = ({ word, score }) =>
    h(
      isNew?.(word) ? "li.new" : "li",
      { "--size": Math.max(0, score / full) },
      wordLink(page, word),
      h("span.score", {}, decimal(score)),
    );
  return h("ol.words", {}, words.map(row));
}

export function skippedNote(words) {
  return words.length > 0 && note("Not in this space, so ignored: ", words.join(", "));
}
