// An entry with its fields, and its nearest entries among those that pass some filters.

import { bound, labelled, options } from "../controls.js";
import { counted, decimal, h } from "../dom.js";
import { filterMessage } from "../filters.js";
import { parseExactly } from "../json.js";
import { emptyNotice } from "../notices.js";
import { fieldValue, grid, intro, note } from "../parts.js";
import { Filters } from "./filter-form.js";
import { recordCard } from "./record.js";

const COMPLETIONS = 12;
const COLUMNS = 6;
const CELL = 60; // characters

export async function neighborsView(page) {
  const { space } = page;
  const state = page.start({ key: await space.example(), k: "10", subset: "", where: "" });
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
    if (neighbors.length) return table(page, neighbors);
    return query.filters
      ? [emptyNotice("No neighbors", "No other entry passes these filters."), filters.clearButton()]
      : emptyNotice("No neighbors", "The space has no other entry.");
  };
  const respell = (_, key) => state.go({ key });

  const completions = async ({ key }) => options(await space.keysFrom(key, COMPLETIONS));
  const keys = page.panel("datalist", ["key"], completions);
  keys.id = "keys";

  const subsets = [h("option", { value: "" }, "All"), options(space.subsets)];
  const results = h(
    "section.card.stack",
    {},
    filters.chips(),
    page.panel("div.stack", ["key", "k", "subset", "where"], nearest, { respell }),
  );
  return [
    intro(
      "What is near an entry",
      "The nearest vectors by cosine. ",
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
    page.panel("section.card", ["key"], (values, ask) => entry(page, values, ask)),
    filters.fields.length ? h("div.sided", {}, filters.card(), results) : results,
  ];
}

async function entry(page, values, ask) {
  const { space } = page;
  const typed = space.key(values.key);
  // Writes are exact, so they name the entry as the space spells it. Errors show with the neighbors.
  const [found] = typed ? await space.vectors([typed]).catch(() => []) : [];
  if (!found) return [];
  const key = found.word;
  const load = async (call = space.call.bind(space)) => {
    const [{ fieldsJson }] = await call("Fields", { keys: [key] });
    return parseExactly(fieldsJson[0] || "{}");
  };
  const save = async (fields) => {
    const [{ values: vector }] = await space.vectors([key]);
    await space.call("Upsert", { entries: [{ key, vector, fieldsJson: JSON.stringify(fields) }] });
  };
  const remove = async () => {
    await space.call("Delete", { keys: [key] });
    page.reopen();
  };
  const store = { load, save, remove };
  return recordCard(page, {
    name: key,
    place: [key],
    fields: await load(ask),
    store,
    isBrief: true,
  });
}

function table({ state }, neighbors) {
  const fields = neighbors.map(
    ({ fieldsJson }) => new Map(Object.entries(parseExactly(fieldsJson || "{}"))),
  );
  const names = [...new Set(fields.flatMap((own) => [...own.keys()]))];
  const columns = names.slice(0, COLUMNS);
  const row = ({ word, score }, at) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, h("button.link", { onclick: () => state.go({ key: word }) }, word)),
      h("td.cosine", { "--size": Math.max(0, score) }, decimal(score)),
      columns.map((name) =>
        h("td", {}, fields[at].has(name) && fieldValue(fields[at].get(name), CELL)),
      ),
    );
  const headings = ["Neighbor", "Cosine", ...columns];
  return [
    grid("Neighbors", headings, neighbors.map(row)),
    names.length > COLUMNS &&
      note(`Open a neighbor for ${counted(names.length - COLUMNS, "more field")}.`),
  ];
}
