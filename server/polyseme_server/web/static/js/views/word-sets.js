// The word sets of the relations view: reading them as typed, and the paper's presets.

import { server } from "../api.js";

/** Parted by commas, tabs or lines, or else by spaces. A pasted list may keep its quotes. */
export function parseWords(text) {
  const list = text.trim().replace(/^\[(.*)\]$/s, "$1");
  const words = list.split(/[,\t\n]/.test(list) ? /[,\t\n]/ : /\s/);
  return [
    ...new Set(words.map((word) => word.trim().replace(/^(["'])(.+)\1$/s, "$2")).filter(Boolean)),
  ];
}

/** The Relation message and its named sets, or nothing while a set is empty. */
export function readRelation({ kind, first, second, concept, twoSided }) {
  const [words, others, name] = [parseWords(first), parseWords(second), concept.trim()];
  let found = { relation: { interchangeable: { words } }, sets: { Words: words } };
  if (kind === "opposite") {
    const opposite = { positive: words, negative: others, twoSided: twoSided ? true : undefined };
    found = { relation: { opposite }, sets: { Positive: words, Negative: others } };
  } else if (kind === "relative") {
    const sets = { Concept: name ? [name] : [], Members: words };
    found = { relation: { relative: { concept: name, members: words } }, sets };
  }
  return Object.values(found.sets).every((set) => set.length) ? found : undefined;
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
  const lacking = await space.lacking(all.flatMap(([, preset]) => wordsOf(preset)));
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
    usable.push(["example", { kind: "interchangeable", first, word: first[0] }]);
  }
  const asState = ({ kind, first, second = [], concept = "", word }) => ({
    kind,
    first: known(first).join(", "),
    second: known(second).join(", "),
    concept,
    word,
  });
  return Object.fromEntries(usable.map(([label, preset]) => [label, asState(preset)]));
}
