// The corner of the page that belongs to no view: news, and writes that outlast their view.

import { h, redraw } from "./dom.js";

const NEWS_TIME = 6000; // ms

const [news, pinned] = ["#news", "#pinned"].map((id) => document.querySelector(id));
let timer;

/** Say briefly that something is done. */
export function announce(...content) {
  redraw(news, h("p.card", {}, content));
  clearTimeout(timer);
  timer = setTimeout(() => redraw(news), NEWS_TIME);
}

/** Keep a node in sight on every view, until it is dismissed. */
export function pin(node, onDismiss) {
  const onclick = () => {
    item.remove();
    onDismiss?.();
  };
  const item = h("div.card", {}, node, h("button", { onclick, "aria-label": "Dismiss" }, "×"));
  pinned.append(item);
}
