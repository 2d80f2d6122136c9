// The passages that answer a query, marked in their document.

import { decimal, focusOn, h } from "../dom.js";
import { spelled } from "../json.js";

const OPENING = 90; // characters

/** Gives the `list` that leads to each passage, and `show(name, value)` for the document's fields. */
export function markedPassages(passages, fields) {
  const marks = new Map(); // by passage, once its field is drawn
  const show = (name, value) => {
    const characters = [...searchedText(value)]; // The offsets count code points.
    const isThere = ({ field, start, end, text }) =>
      field === name && characters.slice(start, end).join("") === text;
    const own = passages.filter(isThere).sort((one, other) => one.start - other.start);
    if (!own.some(isPart)) return undefined;
    const parts = own.map((passage, at) => {
      marks.set(passage, h("mark.passage", {}, passage.text));
      return [characters.slice(own[at - 1]?.end ?? 0, passage.start).join(""), marks.get(passage)];
    });
    return h("span.value", {}, parts, characters.slice(own.at(-1).end).join(""));
  };
  const isPart = ({ field, text }) => searchedText(fields[field]).trim() !== text.trim();
  const item = (passage) => {
    const onclick = () => {
      const mark = marks.get(passage);
      if (!mark) return; // The document is being edited.
      focusOn(mark, { preventScroll: true });
      mark.scrollIntoView({ block: "center" });
    };
    const characters = [...passage.text];
    const opening =
      characters.slice(0, OPENING).join("") + (characters.length > OPENING ? "…" : "");
    // A nested field is shown as JSON, in which a passage cannot be marked.
    const content = Object.hasOwn(fields, passage.field)
      ? h("button.link", { onclick }, opening)
      : passage.text;
    return h("li", {}, content, " ", h("span.score", {}, decimal(passage.score)));
  };
  const items = passages.filter(isPart).map(item);
  const list =
    items.length > 0 &&
    h(
      "div.passages",
      {},
      h("h3.caption", {}, "The passages that answer the query, best first"),
      h("ol", {}, items),
    );
  return { list, show };
}

/** As the server reads a text field, where the items of a list are lines. */
const searchedText = (value) => [value ?? ""].flat().map(spelled).join("\n");
