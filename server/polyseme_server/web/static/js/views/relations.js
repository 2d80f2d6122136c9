// Relations: word sets score the dimensions, and the top K become a space of their own.

import { bound, checkbox, choice, labelled, presets, shownIf } from "../controls.js";
import { h } from "../dom.js";
import { METRICS } from "../metrics.js";
import { emptyNotice } from "../notices.js";
import { intro, neighborLists, note } from "../parts.js";
import { heatMap, rankedChart, similarityChart, similarityCurve } from "./charts.js";
import { saveForm } from "./save.js";
import { namesOfSet, wordBox } from "./word-lists.js";
import { editedSets, presetsFor, readSets, relationOf } from "./word-sets.js";

const KINDS = { interchangeable: "Interchangeable", opposite: "Opposite", relative: "Relative" };
const MEANINGS = {
  interchangeable: "Finds the dimensions in which these words agree and stand out.",
  opposite: "Finds the dimensions that separate the two sets.",
  relative: "Finds the dimensions in which the step from member to concept is large and steady.",
};
const FIRST_LABELS = { interchangeable: "Words", opposite: "Positive words", relative: "Members" };
const SETS = ["kind", "concept", "twoSided", ...["first", "second"].flatMap(namesOfSet)];
const byCosine = (reply) => ({ ...reply, scoredBy: METRICS.cosine }); // in any space

export async function relationsView(page) {
  const { space } = page;
  const examples = await presetsFor(space);
  const k = String(Math.min(50, Math.ceil(space.dimensions / 2)));
  const state = page.start({ ...Object.values(examples)[0], k, rows: "", name: "" });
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
    const word = space.key(values.word);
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
        ? [ask("ApplyRelation", { relative, word, k, topDimensions: top, maxRank }).then(byCosine)]
        : []),
    ]);
    const captions = [`All ${space.dimensions} dimensions`, `Top ${top}`, "Moved by the relation"];
    return [
      neighborLists(page, captions, replies),
      analysis.repeats.length > 0 &&
        note(
          "Counted once, as other spellings of a word in the same set: ",
          analysis.repeats.join(", "),
        ),
    ];
  };

  const respell = async (unknown, spelling) => {
    const mend = (word) => (word === unknown ? spelling : word);
    const { values } = state;
    state.go({
      ...(await editedSets(values, (words) => words.map(mend))),
      word: mend(space.key(values.word)),
    });
  };
  const remedy = ({ lacking }) => {
    if (!lacking?.size) return undefined;
    const without = (words) => words.filter((word) => !lacking.has(word));
    const onclick = async () => state.go(await editedSets(state.values, without));
    return [
      lacking.size > 1 && h("p.lacking", {}, "Unknown: ", [...lacking].join(", ")),
      h(
        "button",
        { onclick },
        lacking.size > 1 ? `Leave out these ${lacking.size}` : "Leave it out",
      ),
    ];
  };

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
    presets(state, "Try", examples),
    h(
      "div.relations",
      {},
      setsForm(page),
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

function setsForm(page) {
  const { state } = page;
  const [meaning, firstLabel] = [note(), h("span")];
  state.watch(["kind"], ({ kind }) => {
    const known = Object.hasOwn(KINDS, kind) ? kind : "interchangeable";
    meaning.textContent = MEANINGS[known];
    firstLabel.textContent = FIRST_LABELS[known];
  });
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
    wordBox(page, "first", firstLabel),
    only("opposite", wordBox(page, "second", "Negative words")),
    only(
      "opposite",
      checkbox(state, "twoSided", "Also count dimensions that separate them the other way round"),
    ),
  );
}

/** Gives `analyse(values, ask)`. It keeps its last result, so the slider asks only for neighbors. */
function analyser(space) {
  let last = {};
  const analyse = async (typed, twoSided) => {
    const { lacking, entry } = await space.lookUp(typed.flatMap(([, words]) => words));
    const spellings = typed.map(([name, words]) => [name, [...Map.groupBy(words, entry).values()]]);
    const repeats = spellings.flatMap(([, groups]) => groups.flatMap((group) => group.slice(1)));
    const distinct = spellings.map(([name, groups]) => [name, groups.map(([first]) => first)]);
    const relation = relationOf(Object.fromEntries(distinct), twoSided);
    const { scores } = await space.call("ScoreRelation", { relation }).catch((error) => {
      throw Object.assign(error, { lacking }); // The server names only the first.
    });
    const order = [...scores.keys()].sort((one, other) => scores[other] - scores[one]);
    const withVectors = async ([name, words]) => ({
      name,
      vectors: await space.vectors(words, true),
    });
    const sets = await Promise.all(distinct.map(withVectors));
    const curve = relation.opposite && similarityCurve(sets[0].vectors, sets[1].vectors, order);
    return { relation, scores, order, sets, curve, repeats };
  };
  return async (values, ask) => {
    const typed = await readSets(values);
    if (typed.some(([, words]) => !words.length)) return undefined;
    const key = JSON.stringify([typed, values.twoSided]);
    if (last.key !== key) {
      last = { key, promise: analyse(typed, values.twoSided) };
      last.promise.catch(() => (last = {}));
    }
    const analysis = await last.promise;
    ask?.mention("ScoreRelation", { relation: analysis.relation });
    return analysis;
  };
}
