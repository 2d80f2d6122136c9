// Building elements. A string child always becomes a text node, so no word can become markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === false) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child || child === 0);
}

/** An element. `tag` may carry classes, as in "p.note"; `--name` sets a CSS variable. */
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  if (classes.length) node.className = classes.join(" ");
  return fill(node, attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replace a node's children. If they had the focus, it goes to the new element with the same
 * `data-key`, or else to the node, so that Tab goes on from there. The window follows it only to
 * an element with `data-reveal`.
 */
export function redraw(node, ...children) {
  const focused = document.activeElement;
  const hadFocus = focused !== node && node.contains(focused);
  node.replaceChildren(...present(children));
  if (!hadFocus) return;
  const heir = keyed(focused.dataset.key, node) ?? node;
  focusOn(heir, { preventScroll: !heir.hasAttribute("data-reveal") });
}

/** The element with this `data-key`, if there is one. */
export function keyed(key, within = document) {
  return key ? within.querySelector(`[data-key="${CSS.escape(key)}"]:not(:disabled)`) : null;
}

/** It works for any element, not only for controls. */
export function focusOn(node, options) {
  if (node.tabIndex < 0) node.tabIndex = -1;
  node.focus(options);
}

export const isTyping = () => document.activeElement.matches("input, textarea, select");

/** Scroll to the node's top, unless that is in the upper part of the window already. */
export function reveal(node) {
  const { top } = node.getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) node.scrollIntoView();
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const counted = (number, one, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;
export const count = (number) => number.toLocaleString("en");
export const decimal = (number) =>
  number
    .toFixed(2)
    .replace(/^-(0\.00)$/, "$1")
    .replace("-", "−");
