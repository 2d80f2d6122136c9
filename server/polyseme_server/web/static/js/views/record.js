// An entry or a document in whole, with buttons to edit and delete it.

import { announce } from "../activity.js";
import { ApiError, server } from "../api.js";
import { h, keyed, redraw } from "../dom.js";
import { fieldValue, note } from "../parts.js";
import { Outcome } from "../writes.js";
import { changesOf, editor } from "./editor.js";

const [LONG, BRIEF] = [5000, 100]; // characters

// By place, the draft of each record being edited. It outlasts its view, so following a link loses
// nothing, but it does not outlast its record.
const drafts = new Map();
addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some((draft) => draft.size)) event.preventDefault();
});

export const dropDraft = (place) => drafts.delete(JSON.stringify(place));

/** Drop the drafts whose space or collection no longer exists. */
export function dropOrphanedDrafts({ name, spaces, collections }) {
  for (const place of [...drafts.keys()].map((key) => JSON.parse(key))) {
    const [space, kind, collection] = place;
    const lostCollection =
      space === name && kind === "document" && !collections.includes(collection);
    if (lostCollection || !spaces.includes(space)) dropDraft(place);
  }
}

/**
 * `store.update(changes)` merges changes into the record, and `store.remove()` deletes it.
 * `schema` has the `fields` of all such records, and any `reserved` name. `lead` stands above the
 * fields, and `show(name, value)` may draw one of them in its own way.
 */
export function recordCard(
  page,
  { name, place, fields, schema, store, actions, lead, show, isBrief },
) {
  const key = JSON.stringify(place);
  const [node, outcome] = [h("div.record.stack"), new Outcome()];

  const save = async () => {
    // Only what was edited is written, over whatever others have written meanwhile.
    const changes = await changesOf(drafts.get(key) ?? []);
    await store.update(changes).catch((error) => {
      if (error.code !== "NOT_FOUND") throw error;
      const message = "It has been deleted meanwhile, so nothing was saved.";
      throw new ApiError({ code: "DELETED", message });
    });
    drafts.delete(key);
    announce("Saved ", h("q", {}, name), ".");
    page.reopenAt("edit");
  };
  const edit = () => {
    drafts.set(key, new Map());
    outcome.show();
    draw();
    node.querySelector("textarea, input").focus();
  };
  const cancel = () => {
    drafts.delete(key);
    outcome.show();
    draw();
    keyed("edit", node).focus();
  };
  const remove = async () => {
    await store.remove();
    drafts.delete(key);
  };
  const draw = () => {
    const heading = h("h2", { "data-key": "record" }, name);
    const draft = drafts.get(key);
    if (draft) {
      const submit = () => outcome.attempt(["Saving ", h("q", {}, name), "…"], save);
      return redraw(node, heading, editor(fields, schema, draft, submit, cancel), outcome.node);
    }
    const changes = !server.readOnly && [
      h("button", { onclick: edit, "data-key": "edit" }, "Edit"),
      outcome.deleteButton("Delete", name, remove),
    ];
    const toolbar = h("div.toolbar", {}, heading, actions, changes);
    redraw(node, toolbar, outcome.node, lead, fieldList(fields, show, isBrief));
  };
  draw();
  return node;
}

function fieldList(fields, show, isBrief) {
  const row = ([name, value]) =>
    h(
      "div",
      {},
      h("dt.caption", {}, name),
      h("dd", {}, show?.(name, value) ?? fieldValue(value, isBrief ? BRIEF : LONG)),
    );
  const rows = Object.entries(fields).map(row);
  return rows.length ? h(isBrief ? "dl.brief" : "dl", {}, rows) : note("It has no fields.");
}
