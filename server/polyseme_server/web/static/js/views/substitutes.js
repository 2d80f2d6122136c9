// Substitutes: the words that could stand at one place in a sentence.

import { bound, labelled, presets } from "../controls.js";
import { count, h, redraw } from "../dom.js";
import { CHANCE } from "../metrics.js";
import { emptyNotice } from "../notices.js";
import { intro, note, wordBars } from "../parts.js";
import { senseBars, sharedSenses, winner } from "./senses.js";
import { isSameWord, tokenButtons, tokensOf } from "./tokens.js";

const EXAMPLES = {
  bright: "She is a bright student",
  purchased: "They purchased a sofa for the living room",
  bank: "We fished from the bank of the river",
  large: "Large crowds came to the opening",
};
const COMMON_WORDS = 50000; // Beyond them, vectors from the web are mostly misspellings.
const MODELS = {
  senses: "the word's senses alone, with no language model",
  "built-in": "the built-in language model",
};

export async function substitutesView(page) {
  const { space } = page;
  const examples = await examplesFor(space);
  const state = page.start(Object.values(examples)[0]);
  const sensesOf = sharedSenses(space);
  const maxRank = space.size > COMMON_WORDS ? COMMON_WORDS : undefined;

  const draw = async (values, ask) => {
    const { text } = values;
    const slot = findSlot(values);
    if (!slot) return emptyNotice("No word chosen", "Click a word of the sentence.");
    const at = [...text.slice(0, slot.start)].length; // The server counts code points.
    const query = { word: slot.word, sentence: text, at, k: space.k(12), maxRank };
    const { result } = await ask("Substitutes", { query });
    const senses = (await sensesOf(slot.word)).dress(result.senses);
    const control = (word) =>
      h("button.link.word", { onclick: () => put(word), title: "Put it in the sentence" }, word);
    return [
      h(
        "div.neighbors",
        { "--color": winner(senses)?.color },
        h("h2.caption", {}, "In place of ", h("q", {}, slot.word)),
        wordBars(page, result.words, { metric: CHANCE, control }),
      ),
      senses.length > 0 && h("div", {}, h("h2.caption", {}, "Senses"), senseBars(senses)),
      note(
        method(result),
        " A score is the estimated chance that a person would give the word.",
        maxRank && ` Among the first ${count(maxRank)} words.`,
      ),
    ];
  };
  const put = (word) => {
    const { text } = state.values;
    const slot = findSlot(state.values);
    if (!slot) return;
    const rest = text.slice(slot.start + slot.word.length);
    state.go({ text: text.slice(0, slot.start) + word + rest, word, at: String(slot.start) });
  };

  const words = h("div.tokens", { role: "group", "aria-label": "Words of the sentence" });
  state.watch(["text", "word", "at"], (values) => {
    const slot = findSlot(values);
    const isChosen = ({ start }) => start >= slot?.start && start < slot.start + slot.word.length;
    const choose = ({ word, start }) => state.go({ word, at: String(start) });
    redraw(words, tokenButtons(values.text, isChosen, choose));
  });
  const box = bound(state, "text", "textarea.sentence", {
    rows: 1,
    placeholder: "Type a sentence",
  });
  const respell = (_, word) => put(word);
  return [
    intro(
      "Words that fit the sentence",
      "Click a word of the sentence for its substitutes, and a substitute to put it in. Back undoes that.",
    ),
    presets(state, "Try", examples),
    h(
      "section.card",
      {},
      labelled("Sentence", box),
      words,
      page.panel("div.reading.results", ["text", "word", "at"], draw, { respell }),
    ),
  ];
}

function method({ model, senses }) {
  if (!senses.length && model === "senses") return "Answered by the word's neighbors alone.";
  const reader = MODELS[model] ?? `the language model ${model}`;
  const helper = model !== "senses" && senses.length ? ", with the word's senses" : "";
  return `Answered by ${reader}${helper}.`;
}

/** The chosen `word` and its `start`. Typing may have moved it, so its nearest place counts. */
function findSlot({ text, word, at }) {
  const tokens = tokensOf(text);
  const isPhrase = tokensOf(word).length > 1;
  const places = isPhrase
    ? tokens
        .filter(({ start }) => text.startsWith(word, start))
        .map(({ start }) => ({ word, start }))
    : tokens.filter((token) => isSameWord(token.word, word));
  const distance = ({ start }) => Math.abs(start - Number(at));
  return places.sort((one, other) => distance(one) - distance(other))[0];
}

async function examplesFor(space) {
  const { lacking } = await space.lookUp(Object.keys(EXAMPLES));
  const known = Object.entries(EXAMPLES).filter(([word]) => !lacking.has(word));
  if (!known.length) {
    const words = await space.someWords();
    known.push([words[0] ?? "", words.join(" ")]);
  }
  return Object.fromEntries(known.map(([word, text]) => [word, { text, word, at: "0" }]));
}
