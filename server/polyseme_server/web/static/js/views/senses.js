// How senses are told apart: by place, by color and by shape.

import { h } from "../dom.js";

const LOOKS = 6; // --sense-0 and .shape-0 and so on, in the style sheets

/** By strength in the word alone, so that a sense keeps its place and look in every context. */
export function inFixedOrder(senses) {
  const sorted = senses.toSorted(
    (one, other) => other.before - one.before || other.after - one.after,
  );
  return sorted.map((sense, index) => ({
    ...sense,
    look: index % LOOKS,
    color: `var(--sense-${index % LOOKS})`,
  }));
}

export function shape({ look, color }) {
  return h(`span.shape.shape-${look}`, { "--color": color, "aria-hidden": "true" });
}
