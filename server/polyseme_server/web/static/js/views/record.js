// An entry or a document in whole, and the form that edits its fields.

import { ApiError, server } from "../api.js";
import { form, labelled } from "../controls.js";
import { h, redraw } from "../dom.js";
import { parsedIfJson, spelled } from "../json.js";
import { fieldValue, note } from "../parts.js";
import { Outcome } from "../writes.js";

const [LONG, BRIEF] = [5000, 100]; // characters

// For each record being edited, the text typed for a field, or null to remove it. A draft outlasts
// its view, so following a link loses nothing.
const drafts = new Map();
addEventListener("beforeunload", (event) => {
  if ([...drafts.values()].some((draft) => draft.size)) event.preventDefault();
});

/**
 * `place` tells the record from all others. `store.load()` gives its fields as they are now,
 * `store.save(fields)` replaces them, and `store.remove()` deletes the record.
 */
export function recordCard(page, { name, place, fields, store, actions, isBrief }) {
  const key = JSON.stringify([page.space.name, ...place]);
  const [node, outcome] = [h("div.record.stack"), new Outcome()];

  const save = async () => {
    // Only what was edited is written, over whatever others have written meanwhile.
    await store.save(edited(await store.load(), drafts.get(key)));
    drafts.delete(key);
    page.reopen();
  };
  const setDraft = (draft) => {
    if (draft) drafts.set(key, draft);
    else drafts.delete(key);
    outcome.show();
    draw();
    node.querySelector("textarea, input, button")?.focus();
  };
  const draw = () => {
    const draft = drafts.get(key);
    const changes = !server.readOnly && [
      h("button", { onclick: () => setDraft(new Map()) }, "Edit"),
      outcome.deleteButton("Delete", name, store.remove),
    ];
    redraw(
      node,
      h("div.toolbar", {}, h("h2", {}, name), !draft && [actions, changes]),
      draft
        ? [
            editor(
              fields,
              draft,
              () => outcome.attempt("Saving…", save),
              () => setDraft(),
            ),
            outcome.node,
          ]
        : [outcome.node, fieldList(fields, isBrief)],
    );
  };
  draw();
  return node;
}

function fieldList(fields, isBrief) {
  const row = ([name, value]) =>
    h("div", {}, h("dt.caption", {}, name), h("dd", {}, fieldValue(value, isBrief ? BRIEF : LONG)));
  const rows = Object.entries(fields).map(row);
  return rows.length ? h(isBrief ? "dl.brief" : "dl", {}, rows) : note("It has no fields.");
}

function editor(fields, draft, save, cancel) {
  const rows = h("div.stack.editor");
  const row = (name) => {
    const oninput = () => draft.set(name, box.value);
    const text = draft.get(name) ?? spelled(fields[name]);
    const box = h("textarea", { rows: 1, "aria-label": name, oninput }, text);
    const onclick = () => {
      draft.set(name, null);
      drawRows();
    };
    const remove = h("button", { type: "button", onclick, "aria-label": `Remove ${name}` }, "×");
    return h("div.inline", {}, labelled(name, box), remove);
  };
  const names = () =>
    [...new Set([...Object.keys(fields), ...draft.keys()])].filter(
      (name) => draft.get(name) !== null,
    );
  const drawRows = () => redraw(rows, names().map(row));

  const newName = h("input", {
    "aria-label": "New field",
    placeholder: "Name of a new field",
    required: true,
  });
  const add = () => {
    const name = newName.value.trim();
    if (!names().includes(name)) draft.set(name, "");
    newName.value = "";
    drawRows();
    rows.querySelectorAll("textarea")[names().indexOf(name)].focus();
  };
  drawRows();
  return [
    rows,
    form("form.inline", add, newName, h("button", {}, "Add field")),
    note('Text stays text. Other values are written as in JSON: 19.99, true, ["a", "b"].'),
    h(
      "div.chips",
      {},
      h("button.primary", { onclick: save }, "Save"),
      h("button", { onclick: cancel }, "Cancel"),
    ),
  ];
}

function edited(fields, draft) {
  const result = new Map(Object.entries(fields));
  for (const [name, text] of draft) {
    if (text === null) result.delete(name);
    else result.set(name, editedValue(name, result.get(name), text));
  }
  return Object.fromEntries(result);
}

/** A slip must not turn a number into text. A field without a value takes either. */
function editedValue(name, before, text) {
  if (typeof before === "string") return text;
  const value = parsedIfJson(text);
  if (value !== undefined) return value;
  if (before === undefined || before === null) return text;
  const message = `The value of ${name} is not JSON. To make it text, put it in double quotes.`;
  throw new ApiError({ code: "MISTYPED", message });
}
