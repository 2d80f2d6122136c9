// A map of a word's neighbors by sense, with arrows to where each sentence moves the word.

import { h, svg } from "../dom.js";
import { note, wordLink } from "../parts.js";
import { dot, principalPlane, spreadOut, stretched, unit } from "./plane.js";
import { inFixedOrder, shape } from "./senses.js";

const WORDS = 28; // over all senses
const MARGIN = 0.12; // of the map, on each side

export function mapCard(page, method) {
  const { space } = page;
  let last = {}; // The ground depends on the word alone, so it lies still while one types.

  const draw = async (values) => {
    const word = values.word.trim();
    if (!word) return [];
    try {
      if (last.word !== word) last = { word, ground: await survey(space, word) };
      const move = async (name) => {
        const request = { word, context: { text: values[name] }, method };
        const { vector } = await space.call("Contextualize", request);
        return { name: name.toUpperCase(), vector };
      };
      const moves = await Promise.all(["a", "b"].filter((name) => values[name].trim()).map(move));
      return last.ground.points.length > 2 ? figure(page, last.ground, moves) : [];
    } catch (error) {
      if (!error.code) throw error;
      return []; // The panels above say why.
    }
  };
  return page.panel("section.card.stack", ["word", "a", "b"], draw);
}

/** The word's vector, and its neighbors in each sense. A shared one goes to the nearer sense. */
async function survey(space, typed) {
  const { word, vector, senses, sensesVersion } = await space.call("Contextualize", {
    word: typed,
  });
  const groups = senses.length ? inFixedOrder(senses) : [{ look: 0, color: "var(--accent)" }];
  const k = space.k(Math.ceil(WORDS / Math.max(2, groups.length)));
  const neighbors = async (sense) => {
    const query = { positive: [{ word }], k, sense: sense.id, sensesVersion };
    const { result } = await space.call("Neighbors", { query });
    return result.neighbors.map((near) => ({ ...near, sense }));
  };
  const all = (await Promise.all(groups.map(neighbors))).flat();
  all.sort((one, other) => other.score - one.score);
  const byWord = new Map(
    [...Map.groupBy(all, (near) => near.word)].map(([key, [best]]) => [key, best]),
  );
  const found = groups.flatMap((sense) =>
    [...byWord.values()].filter((near) => near.sense === sense),
  );
  const vectors = found.length ? await space.vectors(found.map((near) => near.word)) : [];
  const points = found.map((near, at) => ({ ...near, vector: unit(vectors[at].values) }));
  return { word, vector, groups, points };
}

function figure(page, { word, vector, groups, points }, moves) {
  const project = principalPlane(points.map((point) => point.vector));
  const places = stretched([{ vector }, ...moves, ...points].map((each) => project(each.vector)));
  const nameOf = (sense) => sense.words?.slice(0, 3).join(", ") ?? "Neighbors";

  const markers = [
    h("span.pin.origin", {}, word),
    ...moves.map(({ name }) => h("span.pin.moved", { title: `${word} in sentence ${name}` }, name)),
  ];
  const labels = points.map((point) =>
    h("li.pin", {}, shape(point.sense), wordLink(page, point.word)),
  );
  const list = (sense) =>
    h(
      "ul",
      { "aria-label": nameOf(sense) },
      labels.filter((_, at) => points[at].sense === sense),
    );
  const arrows = moves.map(() => svg("path"));
  const area = h(
    "div.map",
    {},
    svg("svg", { "aria-hidden": "true" }, arrows),
    groups.map(list),
    markers,
  );
  new ResizeObserver(() => arrange(area, [...markers, ...labels], places, arrows)).observe(area);

  const whither = ({ name, vector }) => {
    const nearest = points.toSorted(
      (one, other) => dot(other.vector, vector) - dot(one.vector, vector),
    );
    const words = nearest.slice(0, 3).map((point) => point.word);
    return h(
      "p",
      {},
      h("strong", {}, `In sentence ${name}`),
      `, ${word} is nearest to ${words.join(", ")}.`,
    );
  };
  const key = (sense) => h("span", {}, shape(sense), nameOf(sense));
  return [
    h(
      "div.toolbar",
      {},
      h("h2", {}, "Where each sentence moves the word"),
      h("p.senses-key", {}, groups.map(key)),
    ),
    area,
    h("div.whither", {}, moves.map(whither)),
    note(
      "The axes are the two directions in which these neighbors differ most, so distances are ",
      "approximate. Labels that would overlap are moved apart.",
    ),
  ];
}

/** `pins` start with the word, then the end of each arrow. */
function arrange(area, pins, places, arrows) {
  const size = { width: area.clientWidth, height: area.clientHeight };
  const boxes = pins.map((pin, at) => ({
    x: MARGIN * size.width + places[at][0] * (1 - 2 * MARGIN) * size.width,
    y: MARGIN * size.height + places[at][1] * (1 - 2 * MARGIN) * size.height,
    width: pin.offsetWidth,
    height: pin.offsetHeight,
  }));
  const ends = spreadOut(boxes.slice(0, arrows.length + 1), size);
  const lines = ends.slice(1).flatMap((end) => along(ends[0], end));
  const placed = [...ends, ...spreadOut(boxes.slice(ends.length), size, [...ends, ...lines])];
  placed.forEach(({ x, y }, at) =>
    Object.assign(pins[at].style, { left: `${x}px`, top: `${y}px` }),
  );
  arrows.forEach((arrow, at) => arrow.setAttribute("d", arrowPath(placed[0], placed[at + 1])));
}

/** Small boxes that cover a line, so that labels leave it clear. */
function along(from, to) {
  const steps = Math.ceil(Math.hypot(to.x - from.x, to.y - from.y) / 12);
  const between = (axis, step) => from[axis] + ((to[axis] - from[axis]) * step) / steps;
  const box = (_, step) => ({ x: between("x", step), y: between("y", step), width: 4, height: 4 });
  return Array.from({ length: steps }, box);
}

function arrowPath(from, to) {
  const angle = Math.atan2(to.y - from.y, to.x - from.x);
  const back = ([x, y], length, turn = 0) => [
    x - length * Math.cos(angle + turn),
    y - length * Math.sin(angle + turn),
  ];
  const tip = back([to.x, to.y], to.width / 2 + 3);
  return `M${from.x},${from.y} L${tip} M${back(tip, 10, 0.45)} L${tip} L${back(tip, 10, -0.45)}`;
}
