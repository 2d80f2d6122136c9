// How a space's metric is named, and how its scores are shown. Only a cosine has a fixed range.

import { decimal } from "./dom.js";

const precise = (number) =>
  number
    .toLocaleString("en", {
      maximumSignificantDigits: 3,
      maximumFractionDigits: 2,
      roundingPriority: "morePrecision",
    })
    .replace("-", "−");

/** `size(score, best)` is the part of its bar that a score fills. */
export const METRICS = {
  cosine: {
    name: "cosine",
    heading: "Cosine",
    meaning: "The nearest vectors by cosine.",
    spell: decimal,
    size: (score) => score,
  },
  dot: {
    name: "dot product",
    heading: "Dot product",
    meaning: "The vectors with the highest dot product. Bars are relative to the first.",
    spell: precise,
    size: (score, best) => (best > 0 ? score / best : 0),
  },
  euclidean: {
    name: "Euclidean distance",
    heading: "Distance",
    meaning: "The nearest vectors by Euclidean distance. In code, the score is minus the distance.",
    spell: (score) => precise(Math.abs(score)),
    size: (score, best) => (score ? best / score : 1),
  },
};

/** For scores that are no metric's: a word's weight in a sense or a dimension, and a chance. */
export const WEIGHT = { spell: decimal, size: (score, best) => score / best || 0 };
export const CHANCE = { spell: decimal, size: (score) => score };

/** For a list of scored words, gives `show(score)`: its `text`, and the `size` of its bar. */
export function scale({ spell, size }, words) {
  return (score) => ({ text: spell(score), size: Math.max(0, size(score, words[0].score)) });
}
