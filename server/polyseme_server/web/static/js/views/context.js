// A word in context: two sentences, or three methods, side by side.

import { bound, choice, labelled, presets, shownIf } from "../controls.js";
import { h, redraw } from "../dom.js";
import { emptyNotice } from "../notices.js";
import { intro, note, wordLink } from "../parts.js";
import { mapCard } from "./map.js";
import { reading } from "./reading.js";
import { sharedSenses } from "./senses.js";
import { WORD, isSameWord, tokenButtons } from "./tokens.js";

const EXAMPLES = {
  apple: ["She picked a ripe apple in the orchard", "Apple released new software for its phones"],
  mouse: ["The cat chased a mouse across the barn", "Click the left mouse button"],
  bank: ["We fished from the bank of the river", "The bank approved our loan"],
  python: ["The python coiled around its prey", "I wrote the script in Python"],
  bass: ["He plays bass in a jazz band", "We caught a bass in the lake"],
  crane: ["A crane lifted the steel beam", "A crane waded through the marsh"],
};
const METHODS = [
  { slot: "default", title: "Polyseme", about: "Reweights the word's senses by the context." },
  {
    slot: "product",
    title: "Product",
    about: "Multiplies the two sparse sense codes.",
    method: "METHOD_PRODUCT",
  },
  {
    slot: "sum",
    title: "Sum",
    about: "Adds the context's vectors: the baseline.",
    method: "METHOD_SUM",
  },
];

export async function contextView(page) {
  const { space } = page;
  const examples = await examplesFor(space);
  const state = page.start({ ...Object.values(examples)[0], compare: "contexts" });
  const sensesOf = sharedSenses(space);
  const modes = { contexts: "Two contexts", methods: "Three methods" };

  // The hidden side asks nothing.
  const isMethods = (values) => values.compare === "methods" && space.senseCount > 0;
  const method = space.senseCount ? undefined : "METHOD_SUM";
  const contexts = ["a", "b"].map((text, index) =>
    h(
      "section.card",
      {},
      sentence(state, text, `Sentence ${text.toUpperCase()}`),
      reading(page, sensesOf, {
        slot: text,
        text,
        method,
        isShown: (values) => !isMethods(values),
      }),
    ),
  );
  const methods = METHODS.map(({ title, about, slot, method }) =>
    h(
      "section.card",
      {},
      h("h2", {}, title),
      note(about, !method && space.contextModel && ` ${space.contextModel} helps to read it.`),
      reading(page, sensesOf, { slot, text: "a", method, isShown: isMethods }),
    ),
  );
  const side = (wanted, ...content) =>
    shownIf(
      state,
      "compare",
      () => isMethods(state.values) === wanted,
      h("div.stack", {}, content),
    );

  return [
    intro(
      "One word, several senses",
      "A word has a single vector. Polyseme splits it into senses and lets a sentence choose among them. ",
      "Edit a sentence, or click any of its words.",
    ),
    h(
      "div.toolbar",
      {},
      presets(state, "Try", examples),
      space.senseCount > 0 && choice(state, "compare", "Compare", modes, { sense: "" }),
    ),
    h(
      "section.card.alone",
      {},
      labelled("Word", bound(state, "word", "input", {}, { sense: "" })),
      alone(page),
    ),
    side(false, h("div.columns.two", {}, contexts), mapCard(page, sensesOf, method)),
    side(
      true,
      h("section.card", {}, sentence(state, "a", "Sentence")),
      h("div.columns.three", {}, methods),
    ),
  ];
}

async function examplesFor(space) {
  const { lacking } = await space.lookUp(Object.keys(EXAMPLES));
  const known = Object.entries(EXAMPLES).filter(([word]) => !lacking.has(word));
  if (!known.length) {
    const [word = "", ...others] = await space.someWords();
    known.push([
      word,
      [others.slice(0, 3), others.slice(3)].map((words) => [word, ...words].join(" ")),
    ]);
  }
  return Object.fromEntries(known.map(([word, [a, b]]) => [word, { word, a, b, sense: "" }]));
}

/** The word's neighbors before any context: where its senses are still mixed. */
function alone(page) {
  const draw = async ({ word }, ask) => {
    if (!word.trim()) return emptyNotice("No word yet", "Type one, or click one in a sentence.");
    const query = { positive: [{ word: word.trim() }], k: page.space.k(12) };
    const { result } = await ask("Neighbors", { query });
    return [
      h("h3.caption", {}, "Neighbors without context"),
      h(
        "p.mixed",
        {},
        result.neighbors.map((near) => wordLink(page, near.word)),
      ),
    ];
  };
  const respell = (unknown, word) => {
    const mend = (text) =>
      text.replace(WORD, (found) => (isSameWord(found, unknown) ? word : found));
    const { a, b } = page.state.values;
    page.state.go({ word, a: mend(a), b: mend(b) });
  };
  return page.panel("div", ["word"], draw, { respell });
}

function sentence(state, name, label) {
  const words = h("div.tokens", { role: "group", "aria-label": `Words of: ${label}` });
  state.watch([name, "word"], (values) => {
    const isChosen = ({ word }) => isSameWord(word, values.word);
    redraw(
      words,
      tokenButtons(values[name], isChosen, ({ word }) => state.go({ word, sense: "" })),
    );
  });
  const input = bound(
    state,
    name,
    "textarea.sentence",
    { rows: 1, placeholder: "Type a sentence" },
    { sense: "" },
  );
  return [labelled(label, input), words];
}
