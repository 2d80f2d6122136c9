// Choosing filters: those in force, a range for each field of numbers, and a form for any other.

import { form, options } from "../controls.js";
import { h, redraw } from "../dom.js";
import { OPERATORS, isSameTest, readTests, writeTests } from "../filters.js";
import { spelled, typedNumber } from "../json.js";

const MOST_RANGES = 5;
const NOT_A_NUMBER = "Write a number such as 1250 or 19.99.";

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

  /** On a narrow screen it starts folded, so that the results are in sight. */
  card(...facets) {
    const numeric = this.fields.filter(
      ({ name, types }) => types.includes("number") && name !== "id",
    );
    return h(
      "details.card.filters",
      { open: matchMedia("(width >= 860px)").matches },
      h("summary", {}, "Filters"),
      h(
        "div.stack",
        {},
        facets,
        numeric.slice(0, MOST_RANGES).map(({ name }) => this.#range(name)),
        this.#anyTest(),
      ),
    );
  }

  /** The tests in force, each as a button that removes it. */
  chips() {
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

  #range(field) {
    const problem = h("p.problem", { hidden: true }, NOT_A_NUMBER);
    const end = (operator, placeholder) => {
      const isOwn = (test) => test[0] === field && test[1] === operator;
      const oninput = () => {
        const number = typedNumber(input.value);
        const own = number === undefined ? [] : [[field, operator, number]];
        input.setCustomValidity(own.length || !input.value.trim() ? "" : NOT_A_NUMBER);
        problem.hidden = ends.every((each) => each.validity.valid);
        const others = this.tests.filter((test) => !isOwn(test));
        this.state.set({ where: writeTests([...others, ...own]), ...this.also });
      };
      const label = `${field} ${OPERATORS[operator]}`;
      const input = h("input", { inputmode: "decimal", placeholder, "aria-label": label, oninput });
      this.state.watch(["where"], () => {
        const value = this.tests.find(isOwn)?.[2];
        if (!isSameTest(value, typedNumber(input.value))) input.value = spelled(value ?? "");
      });
      return input;
    };
    const ends = [end("gte", "from"), end("lte", "to")];
    return h(
      "div",
      {},
      h("h3.caption", {}, field),
      h("div.range", {}, ends[0], "–", ends[1]),
      problem,
    );
  }

  #anyTest() {
    const field = h(
      "select",
      { "aria-label": "Field" },
      options(this.fields.map(({ name }) => name)),
    );
    const operator = h("select", { "aria-label": "Comparison" }, options(OPERATORS));
    const value = h("input", { "aria-label": "Value", placeholder: "value", required: true });
    const submit = () => {
      const { types } = this.fields[field.selectedIndex];
      const test = [field.value, operator.value, typedValue(value.value, types)];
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
      h("button", {}, "Add filter"),
    );
  }
}

/** Of a type that the field has, if the text spells one. The server explains any other. */
function typedValue(text, types) {
  const truth = text.trim().toLowerCase();
  if (types.includes("boolean") && ["true", "false"].includes(truth)) return truth === "true";
  if (/^\s*0\d/.test(text)) return text; // a code, such as a zip
  return (types.includes("number") ? typedNumber(text) : undefined) ?? text;
}
