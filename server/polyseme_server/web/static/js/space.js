// The space on show: its description, and calls addressed to it.

import { call } from "./api.js";

const FREQUENT_WORDS = 30000; // Rarer words make labels that few can read.

export class Space {
  /** The named space, or else the first one served. */
  static async open(name) {
    let facts = await call("Describe", { space: name });
    if (!facts.name) facts = await call("Describe", { space: facts.spaces[0] });
    return new Space(facts);
  }

  constructor(facts) {
    Object.assign(this, facts);
    this.senseCount = facts.senses?.count ?? 0;
    this.frequent = facts.size > FREQUENT_WORDS ? FREQUENT_WORDS : undefined;
    /** For requests and addresses: the name can be left out while it is the only space. */
    this.choice = facts.spaces.length > 1 ? facts.name : undefined;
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

  /** Those of the words that the space lacks: a query reports them of its exclude list. */
  async lacking(words) {
    const vector = Array(this.dimensions).fill(1);
    const { result } = await this.call("Neighbors", { query: { vector, k: 1, exclude: words } });
    return new Set(result.skippedWords);
  }
}
