// The space on show: its description, and calls addressed to it.

import { call, server } from "./api.js";
import { counted } from "./dom.js";
import { METRICS } from "./metrics.js";

const EXAMPLE = "apple";
const FREQUENT_WORDS = 30000; // Rarer words make labels that few can read.

const unbroken = (text) => text.replaceAll(" ", "\u00a0");

export class Space {
  /** The named space, or else the first one served. On an empty server it has no name. */
  static async open(name) {
    let facts = await call("Describe", { space: name });
    if (!facts.name && facts.spaces.length)
      facts = await call("Describe", { space: facts.spaces[0] });
    return new Space(facts);
  }

  constructor(facts) {
    Object.assign(this, facts);
    this.senseCount = facts.senses?.count ?? 0;
    this.metric = METRICS[facts.metric || "cosine"];
    this.holdsIds = facts.keys === "ids";
    this.frequent = !this.holdsIds && facts.size > FREQUENT_WORDS ? FREQUENT_WORDS : undefined;
    /** For requests: the name can be left out if it is the only space, and will stay so. */
    this.choice = facts.spaces.length > 1 || server.createsSpaces ? facts.name : undefined;
  }

  /** Its size and kind, in a line. */
  get summary() {
    const { size, holdsIds, dimensions, senseCount, metric, collections } = this;
    if (!dimensions) return counted(collections.length, "collection");
    const entries = holdsIds ? counted(size, "entry", "entries") : counted(size, "word");
    const senses = senseCount ? [counted(senseCount, "sense")] : [];
    return [entries, counted(dimensions, "dimension"), ...senses, metric.name]
      .map(unbroken)
      .join(" · ");
  }

  call(method, request) {
    return call(method, { space: this.choice, ...request });
  }

  k(wanted) {
    return Math.min(wanted, this.limits.k);
  }

  /** A few related words, for examples in a space that lacks ours. */
  async someWords() {
    const request = { dimensions: [0], k: this.k(8), maxRank: this.frequent };
    const { rankings } = await this.call("TopWords", request);
    return rankings[0].words.map(({ word }) => word);
  }

  /** The first keys that start with the prefix. */
  async keysFrom(prefix, count) {
    const replies = await this.call("Words", { prefix, count });
    return replies.flatMap((reply) => reply.words);
  }

  /** A key to start a view with. */
  async example() {
    const { lacking } = await this.lookUp([EXAMPLE]);
    return lacking.size ? ((await this.keysFrom("", 1))[0] ?? "") : EXAMPLE;
  }

  /**
   * Those of the words that the space is `lacking`, and the `entry(word)` that a word stands for.
   * A query reports both of its exclude list.
   */
  async lookUp(words) {
    const vector = Array(this.dimensions).fill(1);
    const { result } = await this.call("Neighbors", { query: { vector, k: 1, exclude: words } });
    const respelled = new Map(Object.entries(result.resolved));
    return { lacking: new Set(result.skippedWords), entry: (word) => respelled.get(word) ?? word };
  }

  async vectors(words, standardized) {
    const replies = await this.call("Vectors", { words, standardized });
    return replies.flatMap((reply) => reply.vectors);
  }

  /** A key as typed. Spaces around an id may be part of it. */
  key(typed) {
    return this.holdsIds ? typed : typed.trim();
  }
}
