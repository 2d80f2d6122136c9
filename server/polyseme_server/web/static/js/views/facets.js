// Facets: the values of fields among the hits, each with its count and a box to tick.

import { count, h, redraw } from "../dom.js";
import { filterMessage, isSameTest, valueOf } from "../filters.js";
import { spelled } from "../json.js";

const MOST_TRIED = 20; // the server's limit
const MOST_FIELDS = 6;
const MOST_VALUES = 50;

export class Facets {
  node = h("div.stack.facets");

  /** For the fields that are not searched, and in which a value comes more than once. */
  static async open(space, collection, filters, textFields) {
    const tried = filters.fields
      .filter(
        ({ name, types }) => !types.includes("number") && !["id", ...textFields].includes(name),
      )
      .map(({ name }) => name)
      .slice(0, MOST_TRIED);
    const { facets } = await space.call("Search", {
      collection,
      k: 1,
      facets: tried,
      facetSize: 1,
    });
    const repeated = facets.filter(({ counts }) => counts[0]?.count > 1);
    return new Facets(space, filters, repeated.map(({ field }) => field).slice(0, MOST_FIELDS));
  }

  constructor(space, filters, fields) {
    this.space = space;
    this.filters = filters;
    /** What a search adds to its request, for `draw` to show. */
    this.request = fields.length ? { facets: fields, facetSize: MOST_VALUES } : {};
  }

  async draw(asked, reply) {
    const groups = await Promise.all(reply.facets.map((facet) => this.#group(asked, facet)));
    redraw(this.node, groups);
  }

  async #group(asked, { field, counts }) {
    const { tests } = this.filters;
    const ticked = tests.filter((test) => test[0] === field && test[1] === "in");
    if (ticked.length) {
      // Counted without its own ticks, so that further values can be ticked too.
      const filters = filterMessage(tests.filter((test) => !ticked.includes(test)));
      const request = { ...asked, ...this.request, filters, k: 1, facets: [field] };
      [{ counts }] = (await this.space.call("Search", request)).facets;
    }
    const found = counts.map((each) => [[field, "in", valueOf(each.value)], Number(each.count)]);
    const absent = ticked.filter((test) => !found.some(([other]) => isSameTest(test, other)));
    const boxes = [...found, ...absent.map((test) => [test])].map((each) => this.#box(...each));
    const cut = counts.length === MOST_VALUES && h("p.note", {}, `The ${MOST_VALUES} commonest`);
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

  #box(test, number) {
    const box = h("input", {
      type: "checkbox",
      checked: this.filters.has(test),
      onchange: () => this.filters.toggle(test),
      "data-key": JSON.stringify(test),
    });
    return h(
      "label.check",
      {},
      box,
      h("span", {}, spelled(test[2])),
      number && h("span.score", {}, count(number)),
    );
  }
}
