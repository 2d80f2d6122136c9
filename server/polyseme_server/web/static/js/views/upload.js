// Making a collection of a dropped file. The server reads the file, and the page stores its records.

import { ApiError, readFile, server } from "../api.js";
import { form, labelled, options } from "../controls.js";
import { count, counted, h, redraw } from "../dom.js";
import { follow } from "../history.js";
import { parseExactly } from "../json.js";
import { emptyNotice } from "../notices.js";
import { fieldValue, grid, note } from "../parts.js";
import { Outcome } from "../writes.js";
import { asDocuments, batches, surveyColumns } from "./columns.js";

const ENCODINGS = {
  "utf-16": "Unicode (UTF-16)",
  cp1252: "Western European",
  cp1250: "Central European",
  cp1251: "Cyrillic",
  cp932: "Japanese",
  gb18030: "Chinese",
};

/**
 * `content(button)` with a card for files above it, which the button or a dragged file opens.
 * Without content the card is open from the start.
 */
export function withUpload(page, content) {
  const command = !content && commandNote(page.space);
  if (server.readOnly) {
    const none = emptyNotice(
      "This space has no documents yet",
      "The server is read-only, so the page cannot add any.",
    );
    return h("div.stack", {}, content?.() ?? [none, command]);
  }
  const [details, outcome] = [h("div.stack"), new Outcome()];
  const read = (files, encoding = "utf-8") => {
    const write = async () => {
      redraw(details);
      const replies = [];
      for (const file of files) replies.push(await readFile(file, encoding));
      redraw(details, collectionForm(page, files[0].name, replies));
    };
    const offer = ([name, label]) => h("button.chip", { onclick: () => read(files, name) }, label);
    const remedy = ({ message }) =>
      message.includes("--encoding") &&
      h("p.chips", {}, "Read it as", Object.entries(ENCODINGS).map(offer));
    if (files.length) outcome.attempt("Reading…", write, remedy);
  };
  const onchange = () => {
    read([...picker.files]);
    picker.value = ""; // so that the same file, mended, can be chosen again
  };
  const picker = h("input", { type: "file", multiple: true, onchange });
  const zone = h(
    "label.dropzone",
    {},
    picker,
    h("strong", {}, "Drop a file of documents here, or ", h("u", {}, "choose one")),
    h(
      "span.note",
      {},
      "CSV, TSV, .xlsx, JSON, JSON Lines or Parquet. A .txt or .md file gives a document for each paragraph.",
    ),
  );
  const card = h(
    "section.card.stack",
    { hidden: Boolean(content) },
    zone,
    outcome.node,
    details,
    command,
  );
  const button = h("button", { onclick: () => (card.hidden = !card.hidden) }, "New collection");

  const ondragover = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    card.hidden = false;
    zone.classList.toggle("awaiting", event.type === "dragover");
    if (event.type === "drop") read([...event.dataTransfer.files]);
  };
  return h(
    "div.stack",
    { ondragover, ondragleave: ondragover, ondrop: ondragover },
    card,
    content?.(button),
  );
}

function commandNote({ name }) {
  const isStarter = name === "starter"; // It is the command's default, and its folder is hidden away.
  return note(
    "From a terminal, for a file with the columns id and text: ",
    h("code", {}, `polyseme index documents.csv ${isStarter ? "" : "SPACE_DIR "}--name documents`),
    isStarter
      ? ". After make serve, polyseme is in .venv/bin."
      : ", where SPACE_DIR is the folder that is served.",
  );
}

function collectionForm(page, fileName, replies) {
  const records = replies.flatMap((reply) => reply.records).map((text) => parseExactly(text));
  const columns = surveyColumns(records);
  const names = (test) => columns.filter(test).map((column) => column.name);
  const outcome = new Outcome();

  const name = h("input", { required: true, value: freeName(fileName, page.space.collections) });
  const ids = names((column) => column.canBeId);
  const likelyId = ids.find((each) => /^_?id$/i.test(each));
  const id = h("select", {}, options({ "": "Number the documents" }), options(ids, likelyId));
  const boxes = columns
    .filter((column) => column.canBeText && column.name !== "id")
    .map((column) => h("input", { type: "checkbox", value: column.name, checked: column.isText }));
  const submit = () => {
    const texts = boxes.filter((box) => box.checked).map((box) => box.value);
    store(page, outcome, name.value.trim(), texts, asDocuments(records, id.value, texts));
  };

  const cell = (value) => h("td", {}, value !== undefined && fieldValue(value, 80));
  const shown = names((_, place) => place < 12);
  const row = (record) =>
    h(
      "tr",
      {},
      shown.map((field) => cell(record[field])),
    );
  return [
    h("h2", {}, counted(records.length, "document"), " to add"),
    grid("The first documents", shown, records.slice(0, 3).map(row)),
    replies.flatMap((reply) => reply.warnings).map((warning) => h("p.remark", {}, warning)),
    form(
      "form.stack",
      submit,
      h(
        "div.chips",
        { role: "group", "aria-label": "Search in" },
        h("span.caption", {}, "Search in"),
        boxes.map((box) => h("label.check", {}, box, box.value)),
      ),
      h(
        "div.inline.wrapping",
        {},
        labelled("Collection's name", name),
        labelled("Id", id),
        h("button.primary", {}, "Make the collection"),
      ),
    ),
    outcome.node,
  ];
}

function freeName(fileName, taken) {
  const stem = fileName.split(".")[0].normalize("NFKD").replace(/\p{M}/gu, "");
  const plain =
    stem
      .match(/[a-z0-9]+/gi)
      ?.join("-")
      .slice(0, 56) ?? "documents";
  let name = plain;
  for (let number = 2; taken.includes(name); number++) name = `${plain}-${number}`;
  return name;
}

/** After a passing failure, "Try again" goes on from where it stopped. */
function store(page, outcome, name, texts, documents) {
  const { space } = page;
  let isCreated = false;
  let stored = 0;
  const warn = (event) => event.preventDefault();
  const write = async () => {
    if (!texts.length)
      throw new ApiError({ code: "MISTYPED", message: "Tick a field to search in." });
    const textFields = texts.map((field) => ({ name: field }));
    if (!isCreated) await space.call("CreateCollection", { name, textFields });
    isCreated = true;
    for (const documentsJson of batches(documents.slice(stored), space.limits)) {
      outcome.show(
        h("progress", { max: documents.length, value: stored, "aria-label": "Stored" }),
        note(soFar()),
      );
      await space.call("UpsertDocuments", { collection: name, documentsJson });
      stored += documentsJson.length;
    }
    if (outcome.node.isConnected) follow(page.link("search", { collection: name }));
  };
  const soFar = () => `${count(stored)} of ${counted(documents.length, "document")} stored`;
  const discard = async () => void (await space.call("DeleteCollection", { name }));
  const remedy = () =>
    isCreated && [
      note(soFar()),
      outcome.deleteButton("Delete the unfinished collection", name, discard),
    ];
  const guarded = () => {
    addEventListener("beforeunload", warn);
    return write().finally(() => removeEventListener("beforeunload", warn));
  };
  outcome.attempt("Making the collection…", guarded, remedy);
}
