// An entry with its fields, and its nearest entries among those that pass some filters.

import { bound, labelled, options } from "../controls.js";
import { counted, focusOn, h, reveal } from "../dom.js";
import { fieldsToShow, filterMessage } from "../filters.js";
import { parseExactly } from "../json.js";
import { scale } from "../metrics.js";
import { deletedNotice, emptyNotice } from "../notices.js";
import { fieldValue, grid, intro, note } from "../parts.js";
import { upsertExample } from "../snippets.js";
import { shown } from "../stored.js";
import { entryFacets } from "./facets.js";
import { Filters } from "./filter-form.js";
import { dropDraft, recordCard } from "./record.js";

const COMPLETIONS = 12;
const COLUMNS = 6;
const CELL = 60; // characters

export async function neighborsView(page) {
  const { space } = page;
  if (!space.size) return noEntries(page);
  // The example is no default, so that the address names it, and goes on naming it once deleted.
  page.given.key ??= await space.example();
  const state = page.start({ key: "", k: "10", subset: "", where: "" });
  const filters = new Filters(state, space.fields);

  const nearest = async (values, ask) => {
    const word = space.key(values.key);
    if (!word) return emptyNotice("Nothing chosen", "Type a key to see what is near it.");
    const query = {
      positive: [{ word }],
      k: space.k(parseInt(values.k) || 10),
      subset: values.subset ? { name: values.subset } : undefined,
      filters: filterMessage(filters.tests),
      withFields: space.fields.length > 0 || undefined,
    };
    const { neighbors } = (await ask("Neighbors", { query })).result;
    if (neighbors.length) return table(page, neighbors, filters.tested, open);
    return query.filters
      ? [emptyNotice("No neighbors", "No other entry passes these filters."), filters.clearButton()]
      : emptyNotice("No neighbors", "The space has no other entry.");
  };
  const open = (key) => {
    shown.set(page.place("word", key), key);
    state.go({ key });
    focusOn(record, { preventScroll: true });
    reveal(record);
  };
  const respell = (_, key) => open(key);
  const remedy = ({ unknownWord }) =>
    unknownWord && space.holdsIds && note("If it is spelled right, it may have been deleted.");

  const completions = async ({ key }) => options(await space.keysFrom(key, COMPLETIONS));
  const keys = page.panel("datalist", ["key"], completions);
  keys.id = "keys";

  const subsets = [h("option", { value: "" }, "All"), options(space.subsets)];
  const record = page.panel("section.card", ["key"], (values, ask) => entry(page, values, ask));
  const results = page.panel("div.stack.results", ["key", "k", "subset", "where"], nearest, {
    respell,
    remedy,
  });
  const facets = filters.fields.length > 0 && (await entryFacets(space, filters));
  return [
    intro(
      "What is near an entry",
      `${space.metric.meaning} `,
      filters.fields.length > 0 && "Filters keep the search to the entries whose fields pass.",
    ),
    h(
      "section.card.query",
      {},
      labelled(
        space.holdsIds ? "Id" : "Word",
        bound(state, "key", "input", { type: "search", list: "keys" }),
      ),
      labelled("How many", bound(state, "k", "select", {}, {}, options(["10", "25", "100"]))),
      space.subsets.length > 0 &&
        labelled("Dimensions", bound(state, "subset", "select", {}, {}, subsets)),
    ),
    keys,
    record,
    facets ? filters.beside(results, facets.node, facets.valuesOf) : h("section.card", {}, results),
  ];
}

function noEntries(page) {
  const { key } = page.given;
  return [
    key && shown.get(page.place("word", key)) && deletedNotice(key),
    intro(
      "This space has no entries yet",
      "An entry is a key, a vector and any fields. A program adds them:",
    ),
    h("section.card.code", {}, h("pre", { tabindex: 0 }, h("code", {}, upsertExample(page.space)))),
    h("p", {}, h("button", { onclick: page.reopen }, "Look again")),
    note(
      "Documents need no vectors: drop a file under ",
      h("a", { href: page.link("search") }, "Search"),
      ".",
    ),
  ];
}

async function entry(page, values, ask) {
  const { space } = page;
  const typed = space.key(values.key);
  if (!typed) return [];
  // Writes are exact, so they name the entry as the space spells it. Errors show with the neighbors.
  const replies = await space
    .call("Vectors", { words: [typed], skipMissing: true })
    .catch(() => []);
  const found = replies[0]?.vectors[0];
  if (!found) return [];
  const key = found.missing ? typed : found.word;
  const place = page.place("word", key);
  if (found.missing) {
    dropDraft(place);
    return [];
  }
  shown.set(place, key);
  const [{ fieldsJson }] = await ask("Fields", { keys: [key] });
  const update = (changes) =>
    space.call("UpdateFields", { keys: [key], fieldsJson: [JSON.stringify(changes)] });
  const remove = async () => {
    await space.call("Delete", { keys: [key] });
    page.reopenAt("key");
  };
  return recordCard(page, {
    name: key,
    place,
    fields: parseExactly(fieldsJson[0] || "{}"),
    schema: { fields: space.fields },
    store: { update, remove },
    isBrief: true,
  });
}

function table(page, neighbors, tested, open) {
  const fields = neighbors.map(
    ({ fieldsJson }) => new Map(Object.entries(parseExactly(fieldsJson || "{}"))),
  );
  const names = [...new Set(fields.flatMap((own) => [...own.keys()]))];
  const columns = fieldsToShow(names, tested, COLUMNS);
  const show = scale(page.space.metric, neighbors);
  const row = ({ word, score }, at) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, h("button.link", { onclick: () => open(word) }, word)),
      h("td.nearness", { "--size": show(score).size }, show(score).text),
      columns.map((name) =>
        h("td", {}, fields[at].has(name) && fieldValue(fields[at].get(name), CELL)),
      ),
    );
  const headings = ["Neighbor", page.space.metric.heading, ...columns];
  return [
    grid("Neighbors", headings, neighbors.map(row)),
    names.length > columns.length &&
      note(`Open a neighbor for ${counted(names.length - columns.length, "more field")}.`),
  ];
}
