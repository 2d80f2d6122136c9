// Finding senses and dimensions by their top words.

import { ApiError } from "../api.js";

const SEARCHED_WORDS = 12;
const OWN_DIMENSIONS = 4;
const RANKINGS_PER_CALL = 500;

export const matches = (word, q) => q !== "" && word.toLowerCase().startsWith(q.toLowerCase());

/** Gives `find(kind, q)`. Top words are fetched once; the last search is kept for both panels. */
export function finder(space) {
  const kept = new Map();
  const once = (key, name, make) => {
    if (kept.get(key)?.name !== name) {
      const promise = make();
      promise.catch(() => kept.delete(key));
      kept.set(key, { name, promise });
    }
    return kept.get(key).promise;
  };
  const search = async (kind, q) => {
    const all = await once(kind, kind, () => allEntries(space, kind));
    if (!q) return { entries: all };
    let badges = new Map();
    let unknown;
    try {
      badges = await (kind === "senses" ? sensesOf : dimensionsOf)(space, q);
    } catch (error) {
      if (error.unknownWord === undefined) throw error;
      unknown = error;
    }
    const own = [...badges].map(([id, badge]) => ({ ...all[id], badge }));
    const placed = all.map((entry) => ({ ...entry, at: place(entry, q) }));
    const found = placed.filter(({ id, at }) => at < Infinity && !badges.has(id));
    found.sort((one, other) => one.at - other.at);
    return { entries: /^\d+$/.test(q) ? [...found, ...own] : [...own, ...found], unknown };
  };
  return (kind, q) => once("search", `${kind} ${q}`, () => search(kind, q));
}

// Few words are among any top words, so a search also gives what is strongest in the word itself.

async function sensesOf(space, q) {
  const { word, senses, sensesVersion } = await space.call("Contextualize", { word: q });
  if (sensesVersion !== space.senses.version) {
    const message = "It has been rebuilt with other senses since this view was opened.";
    throw new ApiError({ code: "FAILED_PRECONDITION", message });
  }
  return new Map(senses.map(({ id }) => [id, `of ${word}`]));
}

async function dimensionsOf(space, q) {
  const [{ word, values }] = await space.vectors([q], true);
  const ids = [...values.keys()].sort(
    (one, other) => Math.abs(values[other]) - Math.abs(values[one]),
  );
  const badge = (id) => [id, `${word} is ${values[id] < 0 ? "low" : "high"}`];
  return new Map(ids.slice(0, OWN_DIMENSIONS).map(badge));
}

/** How well an entry matches, lowest first: by its number, a whole word, then a word's start. */
function place({ id, ends }, q) {
  if (String(id) === q) return -1;
  const rank = (word, at) =>
    matches(word, q) ? at + (word.length === q.length ? 0 : SEARCHED_WORDS) : Infinity;
  return Math.min(...ends.flatMap((end) => end.map(rank)));
}

async function allEntries(space, kind) {
  const k = space.k(SEARCHED_WORDS);
  const size = kind === "senses" ? space.senseCount : space.dimensions;
  const entries = Array.from({ length: size }, (_, id) => ({ id, ends: [] }));
  const { batchSize, results } = space.limits;
  const step = Math.max(1, Math.min(RANKINGS_PER_CALL, batchSize, Math.floor(results / k)));
  for (const lowest of kind === "senses" ? [false] : [false, true]) {
    for (let start = 0; start < size; start += step) {
      const ids = entries.slice(start, start + step).map(({ id }) => id);
      const { rankings } = await space.call("TopWords", {
        [kind]: ids,
        k,
        lowest,
        sensesVersion: kind === "senses" ? space.senses.version : undefined,
        maxRank: space.frequent,
      });
      for (const { id, words } of rankings) {
        entries[id].ends.push(words.map(({ word }) => word));
      }
    }
  }
  return entries;
}
