// How senses are shown: each with one place, color, shape and share "before", in every panel.

import { decimal, h } from "../dom.js";
import { WEIGHT } from "../metrics.js";

const LOOKS = 10; // --sense-0 and .shape-0 and so on, in the style sheets

const total = (senses, when) => senses.reduce((sum, sense) => sum + sense[when], 0) || 1;

/** Gives `sensesOf(word)`, which the panels of a view share. It keeps the last word's. */
export function sharedSenses(space) {
  let last = {};
  return (word) => {
    if (last.word !== word) {
      const alone = space.senseCount ? space.call("Contextualize", { word }) : { senses: [] };
      last = { word, promise: Promise.resolve(alone).then((reply) => new WordSenses(reply)) };
      last.promise.catch(() => (last = {}));
    }
    return last.promise;
  };
}

/** A word's own senses, and the looks of any others that its sentences bring out. */
class WordSenses {
  #looks = new Map(); // by id, with the one last used at the end
  #shares;

  constructor({ senses, sensesVersion }) {
    this.version = sensesVersion;
    this.#shares = new Map(senses.map(({ id, before }) => [id, before / total(senses, "before")]));
    this.own = this.dress(senses);
  }

  /** A reply's senses in a fixed order, each with its `look`, `color` and `shares`. */
  dress(senses) {
    const share = ({ id }) => this.#shares.get(id) ?? 0;
    const sorted = senses.toSorted(
      (one, other) => share(other) - share(one) || other.after - one.after,
    );
    return sorted.map((sense) => {
      const look = this.#look(sense.id);
      const shares = {
        before: this.#shares.get(sense.id),
        after: sense.after / total(senses, "after"),
      };
      return { ...sense, look, color: `var(--sense-${look})`, shares };
    });
  }

  /** When looks run out, the sense that has been out of sight longest gives up its own. */
  #look(id) {
    const isFull = this.#looks.size === LOOKS && !this.#looks.has(id);
    const holder = isFull ? [...this.#looks.keys()].find((other) => !this.#shares.has(other)) : id;
    const look = this.#looks.get(holder) ?? this.#looks.size;
    this.#looks.delete(holder);
    this.#looks.set(id, look);
    return look;
  }
}

export const senseName = ({ words }) => words.slice(0, 3).join(", ");

/** Of dressed senses, the one that is strongest in the sentence. */
export const winner = (senses) => senses.toSorted((one, other) => other.after - one.after)[0];

export function shape({ look, color }) {
  return h(`span.shape.shape-${look}`, { "--color": color, "aria-hidden": "true" });
}

/** The word's neighbors in one of its senses. */
export async function senseNeighbors(ask, word, k, sense, sensesVersion) {
  if (sense.before === 0) {
    // Only the context brought this sense out, so the word has no vector in it.
    const { rankings } = await ask("TopWords", { senses: [sense.id], sensesVersion, k });
    return { neighbors: rankings[0].words, skippedWords: [], scoredBy: WEIGHT };
  }
  const query = { positive: [{ word }], k, sense: sense.id, sensesVersion };
  return (await ask("Neighbors", { query })).result;
}

/** With `choose`, each sense is a button. */
export function senseBars(senses, { chosen, choose } = {}) {
  const bar = (sense, when) => {
    const share = sense.shares[when];
    const unlisted = sense[when] ? "faint" : "none"; // The word alone is not listed with it.
    return h(
      `span.bar.${when}`,
      { "--size": share ?? 0 },
      h("span", {}, when),
      h("span.track"),
      h("span.score", {}, share === undefined ? unlisted : `${Math.round(100 * share)}%`),
      h("span.weight", { title: "Its weight" }, decimal(sense[when])),
    );
  };
  const asButton = (sense) => ({
    onclick: () => choose(sense),
    title: `Show the neighbors in sense ${sense.id}`,
    "aria-pressed": String(sense === chosen),
  });
  const row = (sense) =>
    h(
      choose ? "button.sense" : "div.sense",
      { ...(choose && asButton(sense)), "data-key": `sense-${sense.id}`, "--color": sense.color },
      h("span.label", {}, shape(sense), senseName(sense)),
      bar(sense, "before"),
      bar(sense, "after"),
    );
  return h("div.senses", {}, senses.map(row));
}
