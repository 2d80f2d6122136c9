// What a view works with: the space, its state, and panels that follow the state.

import { h, pause, redraw } from "./dom.js";
import { keyForm } from "./key.js";
import { deletedNotice, errorNotice } from "./notices.js";
import { State, addressOf } from "./state.js";
import { shown } from "./stored.js";

const PAUSE = 30; // ms before each drawing

export class Page {
  #requests = new Map(); // by panel, in the order of their making
  #drawings = [];
  #reopen;
  onRequests = () => {};

  constructor(view, space, given, reopen) {
    this.view = view;
    this.space = space;
    this.given = given;
    this.#reopen = reopen;
  }

  /** Every view calls this once, to declare its state. */
  start(defaults, fixed) {
    const always = { space: this.space.name, ...fixed };
    return (this.state = new State(this.view, always, defaults, this.given));
  }

  link(view, values) {
    return addressOf(view, { space: this.space.name || undefined, ...values });
  }

  /** Draw the whole view anew, with its state, on the space as it is now. */
  reopen = () => this.#reopen();

  /** Likewise after a write, and then focus the element with this `data-key`. */
  reopenAt(key) {
    this.#reopen(undefined, key);
  }

  /** Open this view with other values in place of this history entry, whose subject is deleted. */
  leaveFor(values) {
    this.#reopen(this.link(this.view, values));
  }

  /** What tells one of the space's things from all others, such as ["word", key]. */
  place(...parts) {
    return [this.space.name, ...parts];
  }

  #wasShown({ kind, name } = {}) {
    return kind && shown.get(kind === "space" ? [name] : this.place(kind, name));
  }

  /** Resolves once every panel has been drawn. */
  get filled() {
    return Promise.all(this.#drawings);
  }

  /** The calls behind what is on show, each once. */
  get requests() {
    const all = [...this.#requests.values()].flat();
    return [...new Map(all.map((sent) => [JSON.stringify(sent), sent])).values()];
  }

  /**
   * An element that `draw(values, ask)` fills again whenever one of the named values changes.
   * `ask` makes a call and lists it under the view; `ask.mention` lists one made elsewhere.
   * The panel has the loading and error states.
   * `respell(unknown, spelling)` takes up a suggested spelling; `remedy(error)` adds a way out.
   */
  panel(tag, names, draw, { respell, remedy } = {}) {
    const node = h(tag, {}, h("div.skeleton", { role: "status", "aria-label": "Loading" }));
    node.classList.add("panel");
    this.#requests.set(node, []);
    let isRunning = false;
    let isStale = false;

    const fill = async () => {
      const sent = [];
      const ask = (method, request) => {
        ask.mention(method, request);
        return this.space.call(method, request);
      };
      ask.mention = (method, request) => sent.push({ method, request });
      try {
        redraw(node, await draw(this.state.values, ask));
      } catch (error) {
        const extra = error.code === "UNAUTHENTICATED" ? keyForm(this.reopen) : remedy?.(error);
        const notice = this.#wasShown(error.unknown)
          ? deletedNotice(error.unknown.name)
          : errorNotice(error, { respell, retry: this.reopen, extra });
        redraw(node, notice);
      }
      this.#requests.set(node, sent);
      this.onRequests();
    };
    // One drawing at a time: it follows typing or a slider as fast as the server can, and no faster.
    const refresh = async () => {
      isStale = true;
      if (isRunning) return;
      isRunning = true;
      node.setAttribute("aria-busy", "true");
      while (isStale) {
        await pause(PAUSE);
        isStale = false;
        await fill();
      }
      node.removeAttribute("aria-busy");
      isRunning = false;
    };
    this.#drawings.push(refresh());
    this.state.watch(names, refresh);
    return node;
  }
}
