// Inputs, each bound to a value of the state.

import { h } from "./dom.js";

const PLAIN_TEXT = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

export function labelled(label, ...control) {
  return h("label.field", {}, h("span.caption", {}, label), control);
}

/** An input, textarea or select. `also` are further changes that go with an edit. */
export function bound(state, name, tag, attributes = {}, also = {}, ...children) {
  const oninput = () => state.set({ [name]: node.value, ...also });
  const node = h(tag, { name, ...PLAIN_TEXT, ...attributes, oninput }, children);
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

/** Radio buttons. `options` maps values to labels. */
export function choice(state, name, label, options, also = {}) {
  const buttons = Object.entries(options).map(([value, text]) => {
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
    const button = h("button.chip", { onclick: () => state.set({ ...preset, ...also }) }, label);
    state.watch(Object.keys(preset), (values) => {
      const inForce = Object.entries(preset).every(([name, value]) => values[name] === value);
      button.setAttribute("aria-pressed", inForce);
    });
    return button;
  });
  return buttons.length > 0 && h("div.chips", {}, h("span.caption", {}, caption), buttons);
}

/** The node is hidden unless `test` holds for the named value. */
export function shownIf(state, name, test, node) {
  state.watch([name], (values) => (node.hidden = !test(values[name])));
  return node;
}
