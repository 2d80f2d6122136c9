// The form that edits a record's fields. A draft maps names to { text, type }, or to null to remove.

import { mistyped, readValue } from "../api.js";
import { form, labelled, options } from "../controls.js";
import { h, keyed, redraw } from "../dom.js";
import { isNumber, parsedIfJson, spelled } from "../json.js";
import { note } from "../parts.js";

const TYPES = { auto: "Automatic", text: "Text", number: "Number", json: "JSON" };

const isSameName = (one, other) => one.toLowerCase() === other.toLowerCase();

export function editor(fields, schema, draft, save, cancel) {
  const rows = h("div.stack.editor");
  const row = (name) => {
    const { text, type } = draft.get(name) ?? {
      text: spelled(fields[name]),
      type: typeOf(
        fields[name],
        schema.fields.find((field) => field.name === name),
      ),
    };
    const oninput = () => {
      // A line break at the end cannot be seen. A spreadsheet copies one with each cell.
      const typed = text.endsWith("\n") ? box.value : box.value.replace(/\n+$/, "");
      draft.set(name, { text: typed, type: picker.value });
    };
    const onkeydown = (event) => {
      const breaksLine = event.shiftKey || box.value.trim().includes("\n");
      if (event.key !== "Enter" || breaksLine || event.isComposing) return;
      event.preventDefault();
      save();
    };
    const attributes = { rows: 1, "aria-label": name, "data-key": `field-${name}` };
    const box = h("textarea", { ...attributes, oninput, onkeydown }, text);
    const picker = h("select", { "aria-label": `Type of ${name}`, oninput }, options(TYPES, type));
    const onclick = () => {
      draft.set(name, null);
      drawRows();
    };
    const remove = h("button", { type: "button", onclick, "aria-label": `Remove ${name}` }, "×");
    return h("div.inline", {}, labelled(name, box), picker, remove);
  };
  const allNames = () => [...new Set([...Object.keys(fields), ...draft.keys()])];
  const drawRows = () =>
    redraw(
      rows,
      allNames()
        .filter((name) => draft.get(name) !== null)
        .map(row),
    );

  const newName = h("input", {
    "aria-label": "New field",
    placeholder: "Name of a new field",
    required: true,
    pattern: ".*\\S.*",
  });
  const problem = h("div.stack");
  const add = () => {
    const typed = newName.value.trim();
    const isReserved = isSameName(typed, schema.reserved ?? "");
    const reason = " is the document's own id, which cannot be changed. Choose another name.";
    redraw(problem, isReserved && h("p.problem", { role: "alert" }, h("q", {}, typed), reason));
    if (isReserved) return;
    const name = allNames().find((other) => isSameName(other, typed)) ?? typed;
    const isShown = draft.has(name) ? draft.get(name) : Object.hasOwn(fields, name);
    if (!isShown) draft.set(name, { text: "", type: "auto" });
    newName.value = "";
    drawRows();
    keyed(`field-${name}`, rows).focus();
  };
  drawRows();
  return [
    rows,
    form("form.inline", add, newName, h("button", {}, "Add field")),
    problem,
    note(
      'A number may be written as 19.99, 19,99 or $19.99. JSON is for true or ["a", "b"]. ',
      "Enter saves a field of one line, and Shift+Enter adds a line.",
    ),
    h(
      "div.chips",
      {},
      h("button.primary", { onclick: save }, "Save"),
      h("button", { onclick: cancel }, "Cancel"),
    ),
  ];
}

/** `field` is the server's description. Among its numbers, 19,99 is one; 1.10 may be a version. */
function typeOf(value, field) {
  if (value === null) return "auto";
  if (typeof value !== "string") return isNumber(value) ? "number" : "json";
  const isAmount = field?.types.join() === "number" && /[^\d.]/.test(value);
  return isAmount ? "number" : "text";
}

/** What the server is to merge into the record. */
export async function changesOf(draft) {
  const change = async ([name, typed]) => [name, typed && (await typedValue(name, typed))];
  return Object.fromEntries(await Promise.all([...draft].map(change)));
}

async function typedValue(name, { text, type }) {
  if (type === "text") return text;
  if (type === "json" || (type === "auto" && /^\s*[[{]|^null$/.test(text))) {
    const value = parsedIfJson(text);
    if (value !== undefined) return value;
    if (type === "json")
      throw mistyped(`The value of ${name} is not JSON. Mend it, or choose Text.`);
  }
  const read = await readValue(text);
  if (type === "number" && read.type !== "number")
    throw mistyped(`The value of ${name} is not a number. Mend it, or choose Text.`);
  if (read.isUnclear)
    throw mistyped(
      `In ${name}, the comma of ${text} can be read in two ways. Leave it out, or write a point.`,
    );
  return read.value;
}
