// The pictures of a relation. Plots stretch to their box, and their labels are HTML, so that
// text keeps its size on any screen.

import { decimal, h, svg } from "../dom.js";

const CURVE_POINTS = 300;
const HEAT_COLUMNS = 50;
const HEAT_ROWS = 12; // of each set, until all are asked for
const MOST_HEAT_ROWS = 200;
const DEEPEST = 2.5; // standard deviations

/** Points (k, mean cosine between a word of each set over the top k dimensions). */
export function similarityCurve(first, second, order) {
  const step = Math.ceil(order.length / CURVE_POINTS);
  const ks = order
    .map((_, index) => index + 1)
    .filter((k) => k % step === 0 || k === 1 || k === order.length);
  // The mean of all the cosines is the product of the two sets' mean unit vectors.
  const meanUnits = (vectors) => {
    const means = ks.map((k) => new Float64Array(k));
    for (const { values } of vectors) {
      const sorted = Float64Array.from(order, (dimension) => values[dimension]);
      let sum = 0;
      const squares = sorted.map((value) => (sum += value * value));
      for (const mean of means) {
        const scale = 1 / (Math.sqrt(squares[mean.length - 1]) * vectors.length || Infinity);
        for (let index = 0; index < mean.length; index++) mean[index] += scale * sorted[index];
      }
    }
    return means;
  };
  const [ones, others] = [meanUnits(first), meanUnits(second)];
  return ks.map((k, at) => [
    k,
    ones[at].reduce((sum, value, index) => sum + value * others[at][index], 0),
  ]);
}

export function rankedChart(order, scores, top, setK) {
  const points = order.map((dimension, index) => [index + 1, scores[dimension]]);
  const best = order.slice(0, Math.min(top, 10)).join(", ");
  const summary = `Best: ${best}${top > 10 ? ", …" : ""}`;
  return plot(points, top, setK, { axis: "rank", summary, filled: true });
}

export function similarityChart(curve, top, setK) {
  const [k, cosine] = curve.find(([k]) => k >= top);
  const summary = `${decimal(cosine)} at k = ${k}, and ${decimal(curve.at(-1)[1])} over all dimensions`;
  return plot(curve, top, setK, { axis: "k", summary });
}

/** A line over x from 1, with the part up to `top` picked out. A click moves `top`. */
function plot(points, top, setK, { axis, summary, filled }) {
  const last = points.at(-1)[0];
  const heights = points.map(([, value]) => value);
  const [low, high] = [Math.min(0, ...heights), Math.max(0, ...heights)];
  const x = (k) => (100 * (k - 1)) / (last - 1 || 1);
  const y = (value) => (100 * (high - value)) / (high - low || 1);
  const trace = (part, kind) => {
    const line = part.map(([k, value]) => `${x(k)},${y(value)}`).join(" ");
    const area = `${x(part[0][0])},${y(0)} ${line} ${x(part.at(-1)[0])},${y(0)}`;
    return svg(
      "g",
      { class: kind },
      filled && svg("polygon", { points: area }),
      svg("polyline", { points: line }),
    );
  };
  const split = points.findIndex(([k]) => k >= top);
  const onclick = ({ clientX, currentTarget }) => {
    const box = currentTarget.getBoundingClientRect();
    setK(1 + Math.round(((clientX - box.left) / box.width) * (last - 1)));
  };
  const ticks = [high, low, ...(y(0) > 12 && y(0) < 88 ? [0] : [])];
  return h(
    "figure.plot",
    {},
    h(
      "div.area",
      { onclick },
      svg(
        "svg",
        { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
        ticks.map((tick) => svg("line", { x1: 0, x2: 100, y1: y(tick), y2: y(tick) })),
        trace(points.slice(split), "rest"),
        trace(points.slice(0, split + 1), "kept"),
      ),
      ticks.map((tick) => h("span.tick", { "--y": y(tick) }, decimal(tick))),
      h("span.marker", { "--x": x(points[split][0]), "--y": y(points[split][1]) }),
    ),
    h("div.axis", {}, h("span", {}, 1), h("span", {}, axis), h("span", {}, last)),
    h("figcaption", {}, summary),
  );
}

export function heatMap(page, sets, order, top, showsAll, toggle) {
  const dimensions = order.slice(0, Math.min(top, HEAT_COLUMNS));
  const heading = (id) =>
    h(
      "th",
      { scope: "col" },
      h("a", { href: page.link("browse", { kind: "dimensions", q: id, id }), tabindex: -1 }, id),
    );
  const cell = (word, dimension, value) =>
    h(value < 0 ? "td.low" : "td.high", {
      "--depth": Math.min(1, Math.abs(value) / DEEPEST),
      title: `${word}, dimension ${dimension}: ${decimal(value)}`,
    });
  const row = ({ word, values }) =>
    h(
      "tr",
      {},
      h("th", { scope: "row", title: word }, word),
      dimensions.map((id) => cell(word, id, values[id])),
    );
  const most = showsAll ? MOST_HEAT_ROWS : HEAT_ROWS;
  const body = ({ name, vectors }) => {
    const part = vectors.length > most ? `: ${most} of ${vectors.length}` : "";
    const label = h(
      "tr",
      {},
      h("th.caption", { colspan: dimensions.length + 1, scope: "rowgroup" }, name, part),
    );
    return h("tbody", {}, (sets.length > 1 || part) && label, vectors.slice(0, most).map(row));
  };
  const isCut = sets.some(({ vectors }) => vectors.length > most);
  return [
    h(
      "div.scroller",
      { tabindex: 0, role: "region", "aria-label": "Heat map", "data-key": "heat" },
      h(
        "table.heat",
        {},
        h("thead", {}, h("tr", {}, h("td"), dimensions.map(heading))),
        sets.map(body),
      ),
    ),
    h(
      "div.toolbar",
      {},
      h(
        "p.legend",
        {},
        `−${DEEPEST}`,
        h("span"),
        `+${DEEPEST}`,
        top > HEAT_COLUMNS && ` · the first ${HEAT_COLUMNS} dimensions`,
      ),
      (isCut || showsAll) &&
        h(
          "button",
          { onclick: toggle, "data-key": "rows" },
          showsAll ? "Fewer words" : "More words",
        ),
    ),
  ];
}
