// Changing what the server stores: one write at a time, with its progress, errors and questions.

import { h, redraw } from "./dom.js";
import { keyForm } from "./key.js";
import { errorNotice } from "./notices.js";
import { note } from "./parts.js";

const NEEDS_KEY = ["PERMISSION_DENIED", "UNAUTHENTICATED"];

/** Its `node` tells how a write is going. */
export class Outcome {
  node = h("div.outcome", { role: "status" });
  #isBusy = false;

  show(...content) {
    redraw(this.node, content);
  }

  /**
   * Run `write`, and show what it gives. An admin key or "Try again" runs that same function again,
   * so it should hold its own arguments. `remedy(error)` adds a way out.
   */
  async attempt(doing, write, remedy) {
    if (this.#isBusy) return;
    this.#isBusy = true;
    this.show(note(doing));
    this.node.setAttribute("aria-busy", "true");
    try {
      this.show(await write());
    } catch (error) {
      const retry = () => this.attempt(doing, write, remedy);
      const extra = NEEDS_KEY.includes(error.code) ? keyForm(retry) : remedy?.(error);
      this.show(errorNotice(error, { retry, extra }));
    }
    this.node.removeAttribute("aria-busy");
    this.#isBusy = false;
  }

  /** A button that asks before it runs `remove`. */
  deleteButton(label, name, remove) {
    const ask = () => {
      const keep = h("button", { onclick: () => this.show() }, "Keep it");
      const onclick = () => this.attempt("Deleting…", remove);
      this.show(
        h(
          "div.notice.error",
          {},
          h("strong", {}, "Delete ", h("q", {}, name), " for good?"),
          h("p.chips", {}, h("button.danger", { onclick }, "Delete it"), keep),
        ),
      );
      keep.focus();
    };
    return h("button.danger", { type: "button", onclick: ask }, label);
  }
}
