// Pieces that several views show.

import { count, h } from "./dom.js";
import { spelled } from "./json.js";
import { METRICS, scale } from "./metrics.js";

export function intro(title, ...lede) {
  return h("div.intro", {}, h("h1", {}, title), h("p", {}, lede));
}

export function note(...content) {
  return h("p.note", {}, content);
}

/** A word that leads to its senses, or else to its neighbors. */
export function wordLink(page, word) {
  const href =
    page.space.senseCount && !page.space.holdsIds
      ? page.link("browse", { q: word })
      : page.link("neighbors", { key: word });
  return h("a.word", { href, title: word }, word);
}

/** Scored words with a bar each. They are scored by the space's metric, unless one is given. */
export function wordBars(page, words, { metric = page.space.metric, isNew, control } = {}) {
  if (!words.length) return note("No words.");
  const show = scale(metric, words);
  const row = ({ word, score }) =>
    h(
      isNew?.(word) ? "li.new" : "li",
      { "--size": show(score).size },
      control?.(word) ?? wordLink(page, word),
      h("span.score", { title: metric.heading }, show(score).text),
    );
  return h("ol.words", {}, words.map(row));
}

/** Replies of neighbors side by side, the first over all dimensions and the second over a subset. */
export function neighborLists(page, captions, replies) {
  const { frequent, dimensions, metric } = page.space;
  const isNew = (near) => !replies[0].result.neighbors.some((usual) => usual.word === near);
  const list = ({ result, scoredBy }, index) =>
    h(
      "div",
      {},
      h("h3.caption", {}, captions[index]),
      wordBars(page, result.neighbors, { isNew, metric: scoredBy }),
    );
  return [
    h("div.lists", {}, replies.map(list)),
    note(
      frequent && `Among the first ${count(frequent)} words. `,
      "Bold ones are not in the first list. ",
      metric === METRICS.cosine
        ? "That list compares the source's vectors, while a subset compares standardised values, " +
            `so even one of all ${dimensions} dimensions gives other neighbors.`
        : `Each number in the first two lists is a ${metric.name}.`,
    ),
  ];
}

/** A table, which scrolls sideways where it does not fit. */
export function grid(label, headings, rows) {
  const heading = (text) => h("th.caption", { scope: "col" }, text);
  return h(
    "div.scroller",
    { tabindex: 0, role: "region", "aria-label": label },
    h("table.grid", {}, h("thead", {}, h("tr", {}, headings.map(heading))), h("tbody", {}, rows)),
  );
}

export function skippedNote(words) {
  return words.length > 0 && note("Not in this space, so ignored: ", words.join(", "));
}

/** A field's value. A long one is cut, with a button for the rest. */
export function fieldValue(value, most) {
  const isTexts = Array.isArray(value) && value.every((item) => typeof item === "string");
  const text = isTexts && value.length ? value.join(", ") : spelled(value);
  const start = [...text.slice(0, 2 * most)].slice(0, most).join("");
  if (start === text) return h("span.value", {}, text);
  const shown = h("span", {}, `${start}…`);
  const onclick = () => {
    const opens = button.ariaExpanded === "false";
    button.ariaExpanded = opens;
    button.textContent = opens ? "less" : "more";
    shown.textContent = opens ? text : `${start}…`;
  };
  const button = h("button.link", { onclick, "aria-expanded": "false" }, "more");
  return h("span.value", {}, shown, " ", button);
}
