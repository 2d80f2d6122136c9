// Senses and dimensions, browsed and searched by their top words.

import { bound, choice, pageNumber, pager, presets } from "../controls.js";
import { count, h, reveal } from "../dom.js";
import { WEIGHT } from "../metrics.js";
import { emptyNotice, errorNotice } from "../notices.js";
import { intro, note, wordBars } from "../parts.js";
import { finder, matches } from "./finder.js";

const EXAMPLES = ["star", "spring", "mouse", "coffee"];
const TILE_WORDS = 6;
const TILES = 24; // on one page

export async function browseView(page) {
  const { space } = page;
  const { lacking } = await space.lookUp(EXAMPLES);
  const examples = EXAMPLES.filter((word) => !lacking.has(word));
  const state = page.start({
    kind: space.senseCount ? "senses" : "dimensions",
    q: examples[0] ?? "",
    id: "",
    version: "", // of the senses among which `id` counts
    page: "1",
  });
  const kindOf = (values) =>
    values.kind === "senses" && space.senseCount ? "senses" : "dimensions";
  const find = finder(space);
  const anew = { id: "", version: "", page: "1" };
  const respell = (_, q) => state.go({ q, ...anew });

  const list = async (values) => {
    const [kind, q] = [kindOf(values), values.q.trim()];
    const { entries, unknown } = await find(kind, q);
    if (!entries.length) {
      if (unknown) return errorNotice(unknown, { respell });
      return emptyNotice(
        "Nothing matches",
        `None of the ${kind} has `,
        h("q", {}, q),
        " among its top words.",
      );
    }
    const pages = Math.ceil(entries.length / TILES);
    const number = pageNumber(values, pages);
    const chosen = chosenId(values, entries);
    const choose = (id) => {
      state.set({ id: String(id), version: kind === "senses" ? space.senses.version : "" });
      detail.scrollIntoView({ block: "nearest" });
    };
    const shown = entries.slice((number - 1) * TILES, number * TILES);
    return [
      h(
        "div.tiles",
        {},
        shown.map((entry) => tile(kind, entry, q, entry.id === chosen, choose)),
      ),
      h(
        "div.toolbar",
        {},
        h("p.note", { role: "status" }, `${count(entries.length)} found`),
        pager(state, pages),
      ),
    ];
  };

  const describe = async (values, ask) => {
    const kind = kindOf(values);
    const id = chosenId(values, (await find(kind, values.q.trim())).entries);
    if (id === undefined)
      return emptyNotice("Nothing chosen", "The top words of a tile will appear here.");
    const ends = kind === "senses" ? [["Strongest words"]] : [["High end"], ["Low end", true]];
    const lists = ends.map(async ([caption, lowest]) => {
      const request = {
        [kind]: [id],
        k: space.k(20 / ends.length),
        lowest,
        sensesVersion: kind === "senses" ? values.version || space.senses.version : undefined,
        maxRank: space.frequent,
      };
      const [{ words }] = (await ask("TopWords", request)).rankings;
      const color = lowest ? "var(--low)" : kind === "dimensions" && "var(--high)";
      const bars = wordBars(page, words, { metric: WEIGHT });
      return h("div", { "--color": color }, h("h3.caption", {}, caption), bars);
    });
    return [
      h("h2", {}, title(kind, id)),
      await Promise.all(lists),
      space.frequent && note(`Among the first ${count(space.frequent)} words.`),
    ];
  };
  const remedy = startOver(page, anew);
  const detail = page.panel("aside.card.stack", ["kind", "q", "id", "version"], describe, {
    remedy,
  });

  const tiles = page.panel("div.stack.results", ["kind", "q", "id", "page"], list, { remedy });
  state.onStep(["page"], () => reveal(tiles));

  const shortcuts = [["all", { q: "" }], ...examples.map((q) => [q, { q }])];
  const kinds = { senses: "Senses", dimensions: "Dimensions" };
  const search = {
    type: "search",
    placeholder: "Find by word or number",
    "aria-label": "Find by word",
  };
  return [
    intro(
      "What the numbers stand for",
      space.senseCount > 0 && "A sense gathers words of one meaning, and each word has a few. ",
      "A dimension is one column of the vectors, and often mixes several meanings.",
    ),
    h(
      "div.toolbar",
      {},
      bound(state, "q", "input.find", search, anew),
      presets(state, "Show", Object.fromEntries(shortcuts), anew),
      space.senseCount > 0 && choice(state, "kind", "Browse", kinds, anew),
    ),
    h("div.browse", {}, tiles, detail),
  ];
}

/** After a rebuild, the senses' ids mean other senses. */
function startOver(page, anew) {
  const onclick = () => {
    page.state.go(anew);
    page.reopen();
  };
  return ({ code }) =>
    code === "FAILED_PRECONDITION" && h("button", { onclick }, "Show today's senses");
}

const title = (kind, id) => `${kind === "senses" ? "Sense" : "Dimension"} ${id}`;
const chosenId = ({ id }, entries) => (/^\d+$/.test(id) ? Number(id) : entries[0]?.id);

function tile(kind, { id, ends, badge }, q, isChosen, choose) {
  const words = (end, index) => {
    const shown = end.filter(
      (word, place) => place < TILE_WORDS / ends.length + 1 || matches(word, q),
    );
    const marked = shown.map((word, place) => [
      place > 0 && ", ",
      matches(word, q) ? h("mark", {}, word) : word,
    ]);
    return h(ends.length > 1 ? `span.${index ? "low" : "high"}` : "span", {}, marked);
  };
  return h(
    "button.tile",
    { onclick: () => choose(id), "aria-pressed": String(isChosen), "data-key": `tile-${id}` },
    h("span.caption", {}, title(kind, id), badge && h("span.badge", {}, badge)),
    ends.map(words),
  );
}
