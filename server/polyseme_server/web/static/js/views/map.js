// A map of a word's neighbors by sense, with arrows to where each sentence moves the word.

import { h, svg } from "../dom.js";
import { note, wordLink } from "../parts.js";
import { principalPlane, spreadOut, stretched, unit } from "./plane.js";
import { senseName, senseNeighbors, shape, winner } from "./senses.js";

const WORDS = 24; // over all senses
const NEAREST = 5; // to the word in each sentence
const NAMED = 3; // of those
const MARGIN = 0.12; // of the map, on each side
const NO_SENSE = { words: ["Neighbors"], look: 0, color: "var(--accent)" };

export function mapCard(page, sensesOf, method) {
  const { space } = page;
  const draw = async (values) => {
    const word = values.word.trim();
    if (!word) return [];
    try {
      const senses = await sensesOf(word);
      const typed = ["a", "b"].filter((name) => values[name].trim());
      const move = async (name) => ({
        name: name.toUpperCase(),
        ...(await inSentence(space, word, senses, { context: { text: values[name] }, method })),
      });
      const moves = await Promise.all(typed.map(move));
      const ground = await survey(space, word, senses, moves);
      if (ground.points.length > 2) return figure(page, ground, moves);
      return note("There is no map, since the word has fewer than three neighbors.");
    } catch (error) {
      if (error.unknownWord === undefined) throw error;
      return []; // Spellings are offered beside the word.
    }
  };
  return page.panel("section.card.stack", ["word", "a", "b"], draw);
}

/** Where a sentence puts the word, its `nearest` words there, and the `sense` that won. */
async function inSentence(space, word, senses, context) {
  const query = { positive: [{ word }], k: space.k(10), ...context }; // as for the list above
  const [reply, { result }] = await Promise.all([
    space.call("Contextualize", { word, ...context }),
    space.call("Neighbors", { query }),
  ]);
  return {
    vector: reply.vector,
    isMoved: reply.contextApplied,
    sense: winner(senses.dress(reply.senses)),
    nearest: result.neighbors.slice(0, NEAREST).map((near) => near.word),
  };
}

/** The word's vector, and the words to draw: its neighbors in each sense and in each sentence. */
async function survey(space, typed, senses, moves) {
  const listed = [...senses.own, ...moves.flatMap((move) => move.sense ?? [])];
  const groups = listed.length ? firstOfEach(listed, ({ id }) => id) : [NO_SENSE];
  const k = space.k(Math.ceil(WORDS / Math.max(2, groups.length)));
  const ask = space.call.bind(space);
  const inSense = async (sense) => {
    const { neighbors } = await senseNeighbors(ask, typed, k, sense, senses.version);
    return neighbors.map((near) => ({ ...near, sense }));
  };
  const bySense = (await Promise.all(groups.map(inSense))).flat();
  bySense.sort((one, other) => other.score - one.score); // A shared word goes to the nearer sense.
  const bySentence = moves.flatMap(({ nearest, sense: won }) => {
    const sense = groups.find(({ id }) => id === won?.id) ?? groups[0];
    return nearest.map((word) => ({ word, sense }));
  });
  const distinct = firstOfEach([...bySense, ...bySentence], ({ word }) => word);
  const found = groups.flatMap((sense) => distinct.filter((near) => near.sense === sense));
  const [own, ...vectors] = await space.vectors([typed, ...found.map((near) => near.word)]);
  const points = found.map((near, at) => ({ ...near, vector: unit(vectors[at].values) }));
  return { word: own.word, vector: unit(own.values), groups, points };
}

const firstOfEach = (items, key) => [...Map.groupBy(items, key).values()].map(([first]) => first);

function figure(page, { word, vector, groups, points }, moves) {
  const project = principalPlane(points.map((point) => point.vector));
  const places = stretched([{ vector }, ...moves, ...points].map((each) => project(each.vector)));
  const isNearest = (point) => moves.some(({ nearest }) => nearest.includes(point.word));

  const markers = [
    h("span.pin.origin", {}, word),
    ...moves.map(({ name }) => h("span.pin.moved", { title: `${word} in sentence ${name}` }, name)),
  ];
  const labels = points.map((point) =>
    h(
      isNearest(point) ? "li.pin.nearest" : "li.pin",
      {},
      shape(point.sense),
      wordLink(page, point.word),
    ),
  );
  const list = (sense) =>
    h(
      "ul",
      { "aria-label": senseName(sense) },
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

  const key = (sense) => h("span", {}, shape(sense), senseName(sense));
  const whither = ({ name, nearest, sense, isMoved }) =>
    h(
      "p",
      {},
      h("strong", {}, `In sentence ${name}`),
      `, ${word} is nearest to ${nearest.slice(0, NAMED).join(", ")}. `,
      isMoved
        ? sense && ["The sense that won: ", key(sense), "."]
        : "The sentence did not move it.",
    );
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
      "Bold words are the nearest in a sentence. ",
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
