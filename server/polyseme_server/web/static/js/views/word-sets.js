// The word sets of the relations view: their part in the state, and the paper's presets.

import { server } from "../api.js";
import { readList, setOf } from "./word-lists.js";

/** By caption, the state's name for each set of the kind of relation chosen. */
function setNames({ kind }) {
  if (kind === "opposite") return { Positive: "first", Negative: "second" };
  return kind === "relative" ? { Concept: "concept", Members: "first" } : { Words: "first" };
}

/** The words of each set in use, as [caption, words]. */
export function readSets(values) {
  const read = async ([caption, name]) => [caption, await readSet(values, name)];
  return Promise.all(Object.entries(setNames(values)).map(read));
}

async function readSet(values, name) {
  if (name === "concept") return [values.concept.trim()].filter(Boolean);
  return (await readList(values, name)).words;
}

/** The changes to the state that put each set in use through `change`. Others stay as typed. */
export async function editedSets(values, change) {
  const edits = {};
  for (const name of Object.values(setNames(values))) {
    const before = await readSet(values, name);
    const after = change(before);
    if (JSON.stringify(before) === JSON.stringify(after)) continue;
    Object.assign(edits, name === "concept" ? { concept: after.join("") } : setOf(name, after));
  }
  return edits;
}

/** The Relation message, of sets by their captions. */
export function relationOf({ Words, Positive, Negative, Concept, Members }, twoSided) {
  if (Words) return { interchangeable: { words: Words } };
  if (Members) return { relative: { concept: Concept[0], members: Members } };
  return {
    opposite: { positive: Positive, negative: Negative, twoSided: twoSided ? true : undefined },
  };
}

/** The presets whose words the space mostly has, without the words that it lacks. */
export async function presetsFor(space) {
  const { positive, negative, fruits, vegetables, companies } = server.wordSets;
  // As in the paper, a relative relation is tried on a member that was left out of it.
  const relative = (concept, members, word) => ({
    kind: "relative",
    concept,
    first: members.filter((member) => member !== word),
    word,
  });
  const all = Object.entries({
    "positive ↔ negative": { kind: "opposite", first: positive, second: negative, word: "bad" },
    fruits: { kind: "interchangeable", first: fruits, word: "apple" },
    companies: { kind: "interchangeable", first: companies, word: "Apple" },
    "plum → fruit": relative("fruit", fruits, "plum"),
    "zucchini → vegetable": relative("vegetable", vegetables, "zucchini"),
    "Sony → company": relative("company", companies, "Sony"),
  });
  const wordsOf = ({ first, second = [], concept = [], word }) =>
    [first, second, concept, word].flat();
  const { lacking } = await space.lookUp(all.flatMap(([, preset]) => wordsOf(preset)));
  const known = (words) => words.filter((word) => !lacking.has(word));
  const usable = all.filter(([, preset]) => {
    const words = wordsOf(preset);
    return (
      !lacking.has(preset.word) &&
      !lacking.has(preset.concept) &&
      known(words).length > words.length / 2
    );
  });
  if (!usable.length) {
    const first = await space.someWords();
    usable.push(["example", { kind: "interchangeable", first, word: first[0] ?? "" }]);
  }
  const asState = ({ kind, first, second = [], concept = "", word }) => ({
    kind,
    ...setOf("first", known(first)),
    ...setOf("second", known(second)),
    concept,
    word,
    twoSided: "",
  });
  return Object.fromEntries(usable.map(([label, preset]) => [label, asState(preset)]));
}
