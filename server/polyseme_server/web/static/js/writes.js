// Changing what the server stores: one write at a time, with its progress, errors and questions.

import { announce, pin } from "./activity.js";
import { h, redraw } from "./dom.js";
import { keyForm } from "./key.js";
import { errorNotice } from "./notices.js";
import { note } from "./parts.js";

const NEEDS_KEY = ["PERMISSION_DENIED", "UNAUTHENTICATED"];

const running = new Set(); // A reload would cancel them.
addEventListener("beforeunload", (event) => running.size && event.preventDefault());

/** After a view has been replaced: its writes go on, in sight. */
export function pinRunningWrites() {
  for (const { node } of running) if (!node.isConnected) pin(node);
}

/** Its `node` tells how a write is going. */
export class Outcome {
  node = h("div.outcome", { role: "status" });

  show(...content) {
    redraw(this.node, content);
  }

  /**
   * Run `write`, and show what it gives. An admin key or "Try again" runs that same function again,
   * so it should hold its own arguments. `remedy(error)` adds a way out.
   */
  async attempt(doing, write, remedy) {
    if (running.has(this)) return;
    running.add(this);
    this.show(note(doing));
    this.node.setAttribute("aria-busy", "true");
    try {
      this.show(await write());
    } catch (error) {
      const retry = () => this.attempt(doing, write, remedy);
      const extra = NEEDS_KEY.includes(error.code) ? keyForm(retry) : remedy?.(error);
      const isPinned = !this.node.closest("main");
      this.show(isPinned && note(doing), errorNotice(error, { retry, extra }));
    }
    this.node.removeAttribute("aria-busy");
    running.delete(this);
  }

  /** A button that asks before it runs `remove`. `loss` says what else would go. */
  deleteButton(label, name, remove, loss) {
    const ask = () => {
      const cancel = () => {
        this.show();
        button.focus();
      };
      const keep = h("button", { onclick: cancel }, "Keep it");
      const onclick = () => this.attempt(["Deleting ", h("q", {}, name), "…"], write);
      this.show(
        h(
          "div.notice.error",
          {},
          h("strong", {}, "Delete ", h("q", {}, name), " for good?"),
          loss && h("p", {}, loss),
          h("p.chips", {}, h("button.danger", { onclick }, "Delete it"), keep),
        ),
      );
      keep.focus();
    };
    const write = async () => {
      await remove();
      announce("Deleted ", h("q", {}, name), ".");
    };
    const button = h("button.danger", { type: "button", onclick: ask }, label);
    return button;
  }
}
