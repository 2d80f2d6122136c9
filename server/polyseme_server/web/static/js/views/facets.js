// Facets: the commonest values of fields, each with a box to tick.

import { count, h, redraw } from "../dom.js";
import { filterMessage, isSameTest, valueOf } from "../filters.js";
import { spelled } from "../json.js";

const MOST_TRIED = 20; // the server's limit
const MOST_FIELDS = 6;
const MOST_VALUES = 50;
const MOST_OFFERED = 200; // as one types

/** For documents. The values are those of the hits, with their counts. */
export class Facets {
  node = h("div.stack.facets");

  /** For the fields that are not searched, and in which a value comes more than once. */
  static async open(space, collection, filters, textFields) {
    const isTried = ({ name, types }) =>
      !["number", "date"].includes(types[0]) && !["id", ...textFields].includes(name);
    const tried = filters.fields.filter(isTried).map(({ name }) => name);
    const request = { collection, k: 1, facets: tried.slice(0, MOST_TRIED), facetSize: 1 };
    const { facets } = await space.call("Search", request);
    const repeated = facets.filter(({ counts }) => counts[0]?.count > 1).map(({ field }) => field);
    return new Facets(space, collection, filters, repeated.slice(0, MOST_FIELDS));
  }

  constructor(space, collection, filters, fields) {
    this.space = space;
    this.collection = collection;
    this.filters = filters;
    /** What a search adds to its request, for `draw` to show. */
    this.request = fields.length ? { facets: fields, facetSize: MOST_VALUES } : {};
  }

  async draw(asked, reply) {
    const groups = await Promise.all(reply.facets.map((facet) => this.#group(asked, facet)));
    redraw(this.node, groups);
  }

  valuesOf = async (field) => {
    const counts = await this.#count({ collection: this.collection }, field, MOST_OFFERED);
    return counts.map(({ value }) => valueOf(value));
  };

  async #group(asked, { field, counts }) {
    const { tests } = this.filters;
    const ticked = tickedIn(this.filters, field);
    if (ticked.length) {
      // Counted without its own ticks, so that further values can be ticked too.
      const others = tests.filter((test) => !ticked.some((own) => isSameTest(own, test)));
      counts = await this.#count({ ...asked, filters: filterMessage(others) }, field, MOST_VALUES);
    }
    const values = counts.map((each) => [valueOf(each.value), Number(each.count)]);
    return group(this.filters, field, values);
  }

  async #count(asked, field, facetSize) {
    const reply = await this.space.call("Search", { ...asked, k: 1, facets: [field], facetSize });
    return reply.facets[0].counts;
  }
}

/** For entries, with the same `node` and `valuesOf`. The values are those of the whole space. */
export async function entryFacets(space, filters) {
  // Describe answers while a shard is down, but not with values. The neighbors then say why.
  const { fields } = await space.call("Describe", { fieldValues: MOST_OFFERED }).catch(() => space);
  const valuesOf = ({ types, texts }) => [
    ...(types.includes("boolean") ? [true, false] : []),
    ...texts.map(({ text }) => text),
  ];
  // A quarter of its texts must come more than once, or one repeated title would make a facet.
  const repeated = fields.filter(
    ({ types, texts }) =>
      types.includes("boolean") || texts[Math.floor(texts.length / 4)]?.count > 1,
  );
  const draw = (field) =>
    group(
      filters,
      field.name,
      valuesOf(field)
        .slice(0, MOST_VALUES)
        .map((value) => [value]),
    );
  const node = h("div.stack.facets");
  filters.state.watch(["where"], () => redraw(node, repeated.slice(0, MOST_FIELDS).map(draw)));
  return { node, valuesOf: async (name) => valuesOf(fields.find((field) => field.name === name)) };
}

const tickedIn = ({ tests }, field) =>
  tests.filter((test) => test[0] === field && test[1] === "in");

/** `values` are [value, count]. A ticked one that they lack is shown too. */
function group(filters, field, values) {
  const found = values.map(([value, number]) => [[field, "in", value], number]);
  const isAbsent = (test) => !found.some(([other]) => isSameTest(test, other));
  const absent = tickedIn(filters, field)
    .filter(isAbsent)
    .map((test) => [test]);
  const box = ([test, number]) =>
    h(
      "label.check",
      {},
      h("input", {
        type: "checkbox",
        checked: filters.has(test),
        onchange: () => filters.toggle(test),
        "data-key": JSON.stringify(test),
      }),
      h("span", {}, spelled(test[2])),
      number && h("span.score", {}, count(number)),
    );
  const boxes = [...found, ...absent].map(box);
  const cut = values.length === MOST_VALUES && h("p.note", {}, `The ${MOST_VALUES} commonest`);
  return (
    boxes.length > 0 &&
    h(
      "div",
      { role: "group", "aria-label": field },
      h("h3.caption", {}, field),
      h("div.values", {}, boxes, cut),
    )
  );
}
