// Inputs, each bound to a value of the state.

import { count, focusOn, h } from "./dom.js";

const PLAIN_TEXT = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

export function labelled(label, ...control) {
  return h("label.field", {}, h("span.caption", {}, label), control);
}

/** An input, textarea or select. `also` are further changes that go with an edit. */
export function bound(state, name, tag, attributes = {}, also = {}, ...children) {
  const oninput = () => state.set({ [name]: node.value, ...also });
  const node = h(tag, { name, "data-key": name, ...PLAIN_TEXT, ...attributes, oninput }, children);
  state.watch([name], (values) => {
    if (node.value !== values[name]) node.value = values[name];
  });
  return node;
}

export function checkbox(state, name, label) {
  const onchange = () => state.set({ [name]: box.checked ? "1" : "" });
  const box = h("input", { type: "checkbox", name, onchange });
  state.watch([name], (values) => (box.checked = Boolean(values[name])));
  return h("label.check", {}, box, label);
}

/** Radio buttons. `labels` maps values to labels. */
export function choice(state, name, label, labels, also = {}) {
  const buttons = Object.entries(labels).map(([value, text]) => {
    const onchange = () => state.set({ [name]: value, ...also });
    const radio = h("input", { type: "radio", name, value, onchange });
    state.watch([name], (values) => (radio.checked = values[name] === value));
    return h("label", {}, radio, h("span", {}, text));
  });
  return h("div.choice", { role: "radiogroup", "aria-label": label }, buttons);
}

/** Buttons that each set several values, and show whether those are still in force. */
export function presets(state, caption, byLabel, also = {}) {
  const buttons = Object.entries(byLabel).map(([label, preset]) => {
    const button = h("button.chip", { onclick: () => state.go({ ...preset, ...also }) }, label);
    state.watch(Object.keys(preset), (values) => {
      const inForce = Object.entries(preset).every(([name, value]) => values[name] === value);
      button.setAttribute("aria-pressed", inForce);
    });
    return button;
  });
  return buttons.length > 0 && h("div.chips", {}, h("span.caption", {}, caption), buttons);
}

/** A form that runs `submit` in place of loading a page. */
export function form(tag, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h(tag, { onsubmit }, children);
}

/** The options of a select. `labels` is a list of values, or maps values to labels. */
export function options(labels, chosen) {
  const pairs = Array.isArray(labels)
    ? labels.map((value) => [value, value])
    : Object.entries(labels);
  return pairs.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
}

/** The state's `page`, from 1 to `pages`. */
export const pageNumber = ({ page }, pages) => Math.max(1, Math.min(pages, parseInt(page) || 1));

export function pager(state, pages) {
  const number = pageNumber(state.values, pages);
  const open = (page) => state.go({ page: String(pageNumber({ page }, pages)) });
  const turn = (label, to) => {
    const disabled = to < 1 || to > pages || to === number;
    return h("button", { "data-key": label, disabled, onclick: () => open(to) }, label);
  };
  const box = h("input", {
    value: number,
    inputmode: "numeric",
    "aria-label": "Page",
    "data-key": "page",
    onchange: () => open(box.value),
  });
  return (
    pages > 1 &&
    h(
      "div.pager",
      {},
      turn("First", 1),
      turn("Previous", number - 1),
      form("form.note", () => open(box.value), box, ` of ${count(pages)}`),
      turn("Next", number + 1),
      turn("Last", pages),
    )
  );
}

/** Hidden until it has the focus. It spares the keyboard the way to `target()`. */
export function skipButton(label, target) {
  return h("button.skip", { onclick: () => focusOn(target()) }, label);
}

/** The node is hidden unless `test` holds for the named value. */
export function shownIf(state, name, test, node) {
  state.watch([name], (values) => (node.hidden = !test(values[name])));
  return node;
}
