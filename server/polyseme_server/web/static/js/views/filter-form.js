// Choosing filters: those in force, a range for each field of numbers or dates, and a form
// for any other. Values are sent as they were typed, and the server reads what they mean.

import { form, options, skipButton } from "../controls.js";
import { h, redraw } from "../dom.js";
import { OPERATORS, isSameTest, readTests, writeTests } from "../filters.js";
import { spelled } from "../json.js";

const MOST_RANGES = 8;

/** Edits the state's `where`. `fields` have a name and types. `also` goes with every change. */
export class Filters {
  constructor(state, fields, also = {}) {
    this.state = state;
    this.fields = fields.filter(({ types }) =>
      types.some((type) => !["object", "null"].includes(type)),
    );
    this.also = also;
  }

  get tests() {
    return readTests(this.state.values.where);
  }

  /** The names of the fields that are tested. */
  get tested() {
    return this.tests.map(([field]) => field);
  }

  has(test) {
    return this.tests.some((other) => isSameTest(test, other));
  }

  toggle(test) {
    const others = this.tests.filter((other) => !isSameTest(test, other));
    this.#choose(this.has(test) ? others : [...others, test]);
  }

  clearButton() {
    return h("button", { onclick: () => this.#choose([]) }, "Clear the filters");
  }

  #choose(tests) {
    this.state.go({ where: writeTests(tests), ...this.also });
  }

  /**
   * The results, with the filters beside them. On a narrow screen those start folded.
   * `valuesOf(field)` gives some values to offer as one types.
   */
  beside(results, facets, valuesOf) {
    const ordered = this.fields.filter(
      ({ name, types }) => name !== "id" && types.some((type) => ["number", "date"].includes(type)),
    );
    const summary = h("summary", {}, "Filters");
    const card = h(
      "details.card.filters",
      { open: matchMedia("(width >= 860px)").matches },
      summary,
      h(
        "div.stack",
        {},
        facets,
        ordered.slice(0, MOST_RANGES).map((field) => this.#range(field)),
        this.#anyTest(valuesOf),
      ),
    );
    const skip = skipButton("Skip to the filters", () => summary);
    return h("div.sided", {}, h("section.card.stack", {}, skip, this.#chips(), results), card);
  }

  /** The tests in force, each as a button that removes it. */
  #chips() {
    const node = h("div.chips.tests");
    const chip = (test) => {
      const [field, operator, value] = test;
      const text = `${field} ${OPERATORS[operator] ?? "is"} ${spelled(value)}`;
      const attributes = { onclick: () => this.toggle(test), "aria-label": `Remove: ${text}` };
      return h("button.chip", attributes, text, " ×");
    };
    this.state.watch(["where"], () => redraw(node, this.tests.map(chip)));
    return node;
  }

  #range({ name, types }) {
    const end = (operator, placeholder) => {
      const isOwn = (test) => test[0] === name && test[1] === operator;
      const oninput = () => {
        const own = input.value.trim() ? [[name, operator, input.value.trim()]] : [];
        const others = this.tests.filter((test) => !isOwn(test));
        this.state.set({ where: writeTests([...others, ...own]), ...this.also });
      };
      const label = `${name} ${OPERATORS[operator]}`;
      const input = h("input", { placeholder, "aria-label": label, "data-key": label, oninput });
      this.state.watch(["where"], () => {
        const value = spelled(this.tests.find(isOwn)?.[2] ?? "");
        if (value !== input.value.trim()) input.value = value;
      });
      return input;
    };
    return h(
      "div",
      {},
      h("h3.caption", {}, name, types.includes("date") && ", as 2024-03-05"),
      h("div.range", {}, end("gte", "from"), "–", end("lte", "to")),
    );
  }

  #anyTest(valuesOf) {
    const offered = h("datalist", { id: "field-values" });
    const offer = async () => {
      const name = field.value;
      redraw(offered);
      const values = await valuesOf(name).catch(() => []); // One can type a value all the same.
      if (name === field.value) redraw(offered, options(values.map(spelled)));
    };
    const names = this.fields.map(({ name }) => name);
    const field = h("select", { "aria-label": "Field" }, options(names));
    const operator = h("select", { "aria-label": "Comparison" }, options(OPERATORS));
    const value = h("input", {
      "aria-label": "Value",
      placeholder: "value",
      required: true,
      list: offered.id,
      onfocus: offer,
    });
    const submit = () => {
      const test = [field.value, operator.value, value.value.trim() || value.value];
      if (!this.has(test)) this.toggle(test);
      value.value = "";
    };
    return form(
      "form.test",
      submit,
      h("h3.caption", {}, "Any field"),
      field,
      operator,
      value,
      offered,
      h("button", {}, "Add filter"),
    );
  }
}
