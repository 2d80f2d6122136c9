// A box for a set of words, which shows how the server read what was typed or pasted into it.

import { readWords } from "../api.js";
import { bound, labelled, options } from "../controls.js";
import { counted, h } from "../dom.js";
import { note } from "../parts.js";

const SHOWN_WORDS = 8;
const PLAIN_WORD = /^[\p{L}\p{N}]([\p{L}\p{M}\p{N}_ '&.-]*[\p{L}\p{M}\p{N}])?$/u;

/** The state's names for a set: its text, and the user's choices for a table. */
export const namesOfSet = (name) => [name, `${name}Column`, `${name}Heading`];

/** The changes to the state that fill a set with these words. */
export function setOf(name, words) {
  const isLonePhrase = words.length === 1 && words[0].includes(" "); // It would be split.
  const isPlain = words.every((word) => PLAIN_WORD.test(word)) && !isLonePhrase;
  const [, column, heading] = namesOfSet(name);
  return {
    [name]: isPlain ? words.join(", ") : JSON.stringify(words),
    [column]: "",
    [heading]: "",
  };
}

const lastRead = new Map(); // by the set's name, since several panels ask

/** The server's reading of a set. */
export function readList(values, name) {
  const [text, column, heading] = namesOfSet(name).map((each) => values[each]);
  const key = JSON.stringify([text, column, heading]);
  if (lastRead.get(name)?.key !== key) {
    const promise = readWords(text, { column, heading });
    promise.catch(() => lastRead.delete(name));
    lastRead.set(name, { key, promise });
  }
  return lastRead.get(name).promise;
}

export function wordBox(page, name, label) {
  const { state } = page;
  const [, columnName, headingName] = namesOfSet(name);
  const draw = async (values) => {
    const list = await readList(values, name).catch(() => undefined);
    if (!list) return []; // The panel beside the sets says why.
    const { words, rows } = list;
    const first =
      words.slice(0, SHOWN_WORDS).join(" · ") + (words.length > SHOWN_WORDS ? " …" : "");
    return [
      note(counted(words.length, "word"), words.length > 0 && `: ${first}`),
      rows.length > 1 &&
        h("div.toolbar", {}, rows[0].length > 1 && columnPicker(list), headingBox(list)),
    ];
  };
  const columnPicker = ({ rows, column, hasHeading }) => {
    const label = (at) => {
      const cells = rows.slice(hasHeading ? 1 : 0).map((row) => row[at]);
      const heading = (hasHeading && rows[0][at]) || `Column ${at + 1}`;
      return `${heading}: ${cells.filter(Boolean).join(", ")}`.slice(0, 50);
    };
    const labels = { ...rows[0].map((_, at) => label(at)), all: "Every cell" };
    const onchange = ({ target }) => state.set({ [columnName]: target.value });
    const attributes = { onchange, "aria-label": "Column", "data-key": columnName };
    return h("select", attributes, options(labels, String(column ?? "all")));
  };
  const headingBox = ({ hasHeading }) => {
    const onchange = ({ target }) => state.set({ [headingName]: target.checked ? "yes" : "no" });
    const box = h("input", {
      type: "checkbox",
      checked: hasHeading,
      onchange,
      "data-key": headingName,
    });
    return h("label.check", {}, box, "The first line is a heading");
  };

  const attributes = {
    rows: 4,
    placeholder: "Separate words by commas or lines, or paste a table",
    // The choices were for the earlier table. They outlast the mending of a cell.
    onpaste: () => state.set({ [columnName]: "", [headingName]: "" }),
  };
  return h(
    "div.set",
    {},
    labelled(label, bound(state, name, "textarea", attributes)),
    page.panel("div.read", namesOfSet(name), draw),
  );
}
