// Relations: word sets score the dimensions, and the top K become a space of their own.

import { bound, checkbox, choice, labelled, presets, shownIf } from "../controls.js";
import { count, h } from "../dom.js";
import { emptyNotice } from "../notices.js";
import { intro, note, wordBars } from "../parts.js";
import { heatMap, rankedChart, similarityChart, similarityCurve } from "./charts.js";
import { saveForm } from "./save.js";
import { parseWords, presetsFor, readRelation } from "./word-sets.js";

const KINDS = { interchangeable: "Interchangeable", opposite: "Opposite", relative: "Relative" };
const MEANINGS = {
  interchangeable: "Finds the dimensions in which these words agree and stand out.",
  opposite: "Finds the dimensions that separate the two sets.",
  relative: "Finds the dimensions in which the step from member to concept is large and steady.",
};
const FIRST_LABELS = { interchangeable: "Words", opposite: "Positive words", relative: "Members" };
const SETS = ["kind", "first", "second", "concept", "twoSided"];

export async function relationsView(page) {
  const { space } = page;
  const examples = await presetsFor(space);
  const k = String(Math.min(50, Math.ceil(space.dimensions / 2)));
  const state = page.start({ ...Object.values(examples)[0], twoSided: "", k, rows: "" });
  const topCount = (values) => Math.min(space.dimensions, Math.max(1, parseInt(values.k) || 1));
  const analyse = analyser(space);

  const evidence = async (values) => {
    const analysis = await analyse(values).catch(() => undefined);
    if (!analysis) return []; // The panel beside the sets says why.
    const { order, scores, sets, curve } = analysis;
    const top = topCount(values);
    const card = (title, about, content) =>
      h("section.card", {}, h("h2", {}, title), note(about), content);
    const setK = (chosen) => state.set({ k: String(chosen) });
    const toggle = () => state.set({ rows: values.rows ? "" : "all" });
    return [
      h(
        curve ? "div.columns.two" : "div.columns",
        {},
        card(
          "Ranked dimensions",
          `Every dimension's score. The top ${top} are kept.`,
          rankedChart(order, scores, top, setK),
        ),
        curve &&
          card(
            "Similarity of the two sets",
            "Mean cosine over the top k. Lower is further apart.",
            similarityChart(curve, top, setK),
          ),
      ),
      card(
        "Words × dimensions",
        "Standardised values, with the best dimension first.",
        heatMap(page, sets, order, top, Boolean(values.rows), toggle),
      ),
    ];
  };

  const neighbors = async (values, ask) => {
    const word = values.word.trim();
    const analysis = await analyse(values, ask);
    if (!analysis) return emptyNotice("No words yet", "Fill in each set, or pick a preset.");
    if (!word) return emptyNotice("No word yet", "Type one to compare its neighbors.");
    const [top, k, { relative }] = [topCount(values), space.k(10), analysis.relation];
    const maxRank = space.frequent; // Over a few dimensions, rare words come near by chance.
    const query = { positive: [{ word }], k, maxRank };
    const subset = { listed: { dimensions: analysis.order.slice(0, top) } };
    const replies = await Promise.all([
      ask("Neighbors", { query }),
      ask("Neighbors", { query: { ...query, subset } }),
      ...(relative
        ? [ask("ApplyRelation", { relative, word, k, topDimensions: top, maxRank })]
        : []),
    ]);
    const captions = [`All ${space.dimensions} dimensions`, `Top ${top}`, "Moved by the relation"];
    const isNew = (near) => !replies[0].result.neighbors.some((usual) => usual.word === near);
    const list = ({ result }, index) =>
      h(
        "div",
        {},
        h("h3.caption", {}, captions[index]),
        wordBars(page, result.neighbors, { isNew }),
      );
    return [
      h("div.lists", {}, replies.map(list)),
      note(
        maxRank && `Among the first ${count(maxRank)} words. `,
        "Bold ones are not in the first list.",
      ),
    ];
  };

  const edit = (change) => {
    const [first, second] = ["first", "second"].map((name) =>
      change(parseWords(state.values[name])).join(", "),
    );
    state.set({ first, second, concept: change([state.values.concept.trim()]).join("") });
  };
  const inSets = (word) =>
    Object.values(readRelation(state.values)?.sets ?? {})
      .flat()
      .includes(word);
  const respell = (unknown, spelling) => {
    if (inSets(unknown)) edit((words) => words.map((word) => (word === unknown ? spelling : word)));
    if (state.values.word.trim() === unknown) state.set({ word: spelling });
  };
  const dropUnknown = async () => {
    const lacking = await space.lacking(Object.values(readRelation(state.values).sets).flat());
    edit((words) => words.filter((word) => !lacking.has(word)));
  };
  const remedy = (error) =>
    inSets(error.unknownWord)
      ? h("button", { onclick: dropUnknown }, "Leave out all unknown words")
      : undefined;

  const slider = bound(state, "k", "input", { type: "range", min: 1, max: space.dimensions });
  const shownK = h("span");
  state.watch(["k"], (values) => (shownK.textContent = `Dimensions kept: K = ${topCount(values)}`));
  const dimensions = async () =>
    (await analyse(state.values))?.order.slice(0, topCount(state.values));
  return [
    intro(
      "Find the dimensions behind a relation",
      "Word sets give every dimension a score. The best K form a smaller space, in which nearness follows that relation.",
    ),
    presets(state, "From the paper", examples),
    h(
      "div.relations",
      {},
      setsForm(state),
      h(
        "section.card.stack",
        {},
        h(
          "div.inline",
          {},
          labelled("Neighbors of", bound(state, "word", "input")),
          labelled(shownK, slider),
        ),
        page.panel("div", [...SETS, "k", "word"], neighbors, { respell, remedy }),
        saveForm(page, dimensions),
      ),
    ),
    page.panel("div.stack", [...SETS, "k", "rows"], evidence),
  ];
}

function setsForm(state) {
  const [meaning, firstLabel] = [note(), h("span")];
  state.watch(["kind"], ({ kind }) => {
    const known = Object.hasOwn(KINDS, kind) ? kind : "interchangeable";
    meaning.textContent = MEANINGS[known];
    firstLabel.textContent = FIRST_LABELS[known];
  });
  const area = (name) =>
    bound(state, name, "textarea", { rows: 4, placeholder: "Separate words by commas or lines" });
  const only = (wanted, node) => shownIf(state, "kind", (kind) => kind === wanted, node);
  return h(
    "section.card.sets",
    {},
    choice(state, "kind", "Relation", KINDS),
    meaning,
    only(
      "relative",
      labelled("Concept", bound(state, "concept", "input", { placeholder: "fruit" })),
    ),
    labelled(firstLabel, area("first")),
    only("opposite", labelled("Negative words", area("second"))),
    only(
      "opposite",
      checkbox(state, "twoSided", "Also count dimensions that separate them the other way round"),
    ),
  );
}

/** Gives `analyse(values, ask)`. It keeps its last result, so the slider asks only for neighbors. */
function analyser(space) {
  let last = {};
  const analyse = async ({ relation, sets }) => {
    const { scores } = await space.call("ScoreRelation", { relation });
    const order = [...scores.keys()].sort((one, other) => scores[other] - scores[one]);
    const withVectors = async ([name, words]) => {
      const replies = await space.call("Vectors", { words, standardized: true });
      return { name, vectors: replies.flatMap((reply) => reply.vectors) };
    };
    const found = await Promise.all(Object.entries(sets).map(withVectors));
    const curve = relation.opposite && similarityCurve(found[0].vectors, found[1].vectors, order);
    return { relation, scores, order, sets: found, curve };
  };
  return async (values, ask) => {
    const asked = readRelation(values);
    if (!asked) return undefined;
    ask?.mention("ScoreRelation", { relation: asked.relation });
    const key = JSON.stringify(asked.relation);
    if (last.key !== key) {
      last = { key, promise: analyse(asked) };
      last.promise.catch(() => (last = {}));
    }
    return last.promise;
  };
}
