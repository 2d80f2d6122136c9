// Making a collection of a dropped file. The server reads the file, and the page stores its records.

import { readFile, server } from "../api.js";
import { form, labelled, options } from "../controls.js";
import { counted, h, redraw } from "../dom.js";
import { parseExactly } from "../json.js";
import { emptyNotice } from "../notices.js";
import { fieldValue, grid, note } from "../parts.js";
import { inPageWords } from "../wording.js";
import { Outcome } from "../writes.js";
import { asDocuments, surveyColumns } from "./columns.js";
import { storer, unfinishedFrom } from "./storing.js";

const ENCODINGS = {
  "utf-16": "Unicode (UTF-16)",
  cp1252: "Western European",
  cp1250: "Central European",
  cp1251: "Cyrillic",
  cp932: "Japanese",
  gb18030: "Chinese",
};
const DATE_ORDERS = { "": "Leave it open", dmy: "Day first", mdy: "Month first" };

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
  const read = (files, how = {}) => {
    const write = async () => {
      redraw(details);
      const replies = [];
      for (const file of files) replies.push(await readFile(file, how));
      redraw(
        details,
        collectionForm(page, files[0].name, replies, replies[0].isTable && headingForm),
      );
    };
    const heading = h("input", { required: true, "aria-label": "A heading" });
    const headingForm = h(
      "details",
      {},
      h("summary.note", {}, "Not the right headings?"),
      note("Type one of the right ones. The lines above it are left out."),
      form(
        "form.inline",
        () => read(files, { ...how, heading: heading.value.trim() }),
        heading,
        h("button", {}, "Read it again"),
      ),
    );
    const offer = ([encoding, label]) =>
      h("button.chip", { onclick: () => read(files, { ...how, encoding }) }, label);
    const remedy = ({ message }) =>
      message.includes("--encoding")
        ? h("p.chips", {}, "Read it as", Object.entries(ENCODINGS).map(offer))
        : message.includes("put quotes around") && headingForm;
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
      "CSV or TSV (also in UTF-16), .xlsx, JSON, JSON Lines or Parquet. A .txt or .md file gives a document for each paragraph.",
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
      : ", where SPACE_DIR is the space's folder.",
  );
}

function collectionForm(page, fileName, replies, headingForm) {
  const records = replies.flatMap((reply) => reply.records).map((text) => parseExactly(text));
  const columns = surveyColumns(records);
  const names = (test) => columns.filter(test).map((column) => column.name);
  const outcome = new Outcome();
  const store = storer(page, outcome, fileName);
  const warnings = replies.flatMap((reply) => reply.warnings);

  const likelyName =
    unfinishedFrom(page.space, fileName) ?? freeName(fileName, page.space.collections);
  const name = h("input", { required: true, value: likelyName });
  const dateOrder = h("select", {}, options(DATE_ORDERS));
  const ids = names((column) => column.canBeId);
  const likelyId = ids.find((each) => /^_?id$/i.test(each));
  const id = h("select", {}, options({ "": "Number the documents" }), options(ids, likelyId));
  const boxes = columns
    .filter((column) => column.canBeText && column.name !== "id")
    .map((column) => h("input", { type: "checkbox", value: column.name, checked: column.isText }));
  const submit = () => {
    const texts = boxes.filter((box) => box.checked).map((box) => box.value);
    const documents = asDocuments(records, id.value, texts);
    store({ name: name.value.trim(), documents, texts, id: id.value, dateOrder: dateOrder.value });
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
    warnings.map((message) => h("p.remark", {}, inPageWords({ message }))),
    headingForm,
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
        warnings.some((warning) => warning.includes("date order")) && labelled("Dates", dateOrder),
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
