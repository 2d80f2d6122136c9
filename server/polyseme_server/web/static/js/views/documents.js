// Documents: as hits, with the reason for each, and in whole.

import { counted, decimal, h } from "../dom.js";
import { fieldsToShow } from "../filters.js";
import { parseExactly } from "../json.js";
import { deletedNotice, emptyNotice } from "../notices.js";
import { fieldValue } from "../parts.js";
import { shown } from "../stored.js";
import { markedPassages } from "./passages.js";
import { dropDraft, recordCard } from "./record.js";

const MOST_FIELDS = 6;
const FIELD = 80; // characters
const LONGEST_TITLE = 150;
const TITLES = [
  /^title$/i,
  /^(name|headline|heading|subject|question)$/i,
  /[\s_-](title|name)$/i,
  /^(product|item)$/i,
];
const REASONS = {
  MATCH_REASON_TYPO: "spelling",
  MATCH_REASON_PREFIX: "completed",
  MATCH_REASON_COMPOUND: "compound",
};

/** The name of the field that holds a document's title: by its name, or the first searched one. */
function titleField(fields, { textFields }) {
  const isShort = (value) =>
    typeof value === "string" && value.trim() && value.length <= LONGEST_TITLE;
  const names = Object.keys(fields).filter((name) => isShort(fields[name]));
  const named = TITLES.flatMap((pattern) => names.filter((name) => pattern.test(name)));
  const first = textFields.length > 1 ? textFields[0].name : undefined;
  return named[0] ?? names.find((name) => name === first);
}

async function readDocument(ask, collection, id) {
  const [{ documentsJson }] = await ask("GetDocuments", { collection, ids: [id] });
  const fields = parseExactly(documentsJson[0]);
  delete fields?.id;
  return fields;
}

/** The title of a document that is not on show, or else its id. */
export async function documentName({ space }, info, id) {
  const fields = (await readDocument(space.call.bind(space), info.name, id)) ?? {};
  return fields[titleField(fields, info)] ?? id;
}

/** The fields that are `wanted`, as by a filter, are always among those shown. */
export function hitList(page, info, hits, { isScored, wanted }) {
  return h(
    "ol.hits",
    {},
    hits.map((each) => hit(page, info, each, isScored, wanted)),
  );
}

function hit(page, info, found, isScored, wanted) {
  const { state } = page;
  const { id, score, snippet, snippetStart, snippetField, marks, matches, truncated } = found;
  const whole = snippetStart === 0 && { [snippetField]: snippet }; // A lone text field comes only so.
  const fields = { ...whole, ...parseExactly(found.fieldsJson || "{}") };
  const titleName = titleField(fields, info);
  const title = fields[titleName];
  const others = Object.keys(fields).filter(
    (name) => fields[name] !== "" && name !== titleName && name !== snippetField,
  );
  const listed = fieldsToShow(others, wanted, MOST_FIELDS);
  const text = marked(snippet, marks);
  const isTitle = title === snippet;
  const onclick = () => {
    shown.set(page.place("document", info.name, id), title ?? id);
    state.go({ id });
  };
  const open = (label) => h("button.link", { onclick, ...focusKey(id) }, label);
  const field = (name, value) =>
    h("span", {}, h("span.caption", {}, name), " ", fieldValue(value, FIELD));
  const unseen = others.length - listed.length;
  return h(
    "li",
    { "data-id": id },
    h(
      "div.toolbar",
      {},
      h("h2", {}, open(isTitle ? text : (title ?? id))),
      isScored && h("span.score", {}, `score ${decimal(score)}`),
    ),
    !isTitle && h("p", {}, snippetStart > 0 && "… ", text),
    h(
      "p.fields",
      {},
      title && field("id", id),
      listed.map((name) => field(name, fields[name])),
      unseen > 0 && open(counted(unseen, "more field")),
      truncated && open("Its fields are too large for this list"),
    ),
    h(
      "div.toolbar",
      {},
      h(
        "p.chips",
        {},
        matches.map(reason),
        found.encoderSimilarity !== undefined &&
          because("as a whole", decimal(found.encoderSimilarity)),
      ),
      open(
        found.passages.length > 1
          ? `${found.passages.length} passages in the document`
          : "Whole document",
      ),
      similarButton("button.link", state, id),
    ),
  );
}

/** A hit and the way back to it share this, so the focus goes from the one to the other. */
const focusKey = (id) => ({ "data-key": `document-${id}`, "data-reveal": true });

function similarButton(tag, state, id) {
  const onclick = () => state.go({ like: id, q: "", id: "", sort: "", page: "1" });
  return h(tag, { onclick }, "Similar documents");
}

const because = (what, how) => h("span.reason.related", {}, what, h("span.score", {}, how));

function reason({ queryWord, word, similarity, reason: kind }) {
  if (kind === "MATCH_REASON_SAME") return h("span.reason", {}, word);
  return because(`${queryWord} → ${word}`, REASONS[kind] ?? decimal(similarity));
}

function marked(snippet, marks) {
  const characters = [...snippet]; // The offsets count code points, not UTF-16 units.
  return [0, ...marks].map((start, index) => {
    const text = characters.slice(start, marks[index]).join("");
    return index % 2 ? h("mark", {}, text) : text;
  });
}

/** `passages` are those of its hit. */
export async function wholeDocument(page, info, schema, id, passages, ask) {
  const { space, state } = page;
  const collection = info.name;
  const onclick = () => state.go({ id: "" });
  const back = h("p", {}, h("button.link", { onclick, ...focusKey(id) }, "← All results"));
  const place = page.place("document", collection, id);
  const fields = await readDocument(ask, collection, id);
  if (!fields) {
    dropDraft(place);
    if (shown.get(place)) return [back, deletedNotice(shown.get(place))];
    const hint = ["None has the id ", h("q", {}, id), ". It may have been deleted."];
    return [back, emptyNotice("No such document", hint)];
  }
  const name = fields[titleField(fields, info)] ?? id;
  shown.set(place, name);

  const update = (changes) =>
    space.call("UpdateDocuments", {
      collection,
      documentsJson: [JSON.stringify({ ...changes, id })],
    });
  const remove = async () => {
    await space.call("DeleteDocuments", { collection, ids: [id] });
    state.set({ id: "", like: state.values.like === id ? "" : state.values.like });
    page.reopenAt("q");
  };
  const actions = [
    name !== id && h("span.note", {}, `id ${id}`),
    similarButton("button", state, id),
  ];
  const { list, show } = markedPassages(passages, fields);
  return [
    back,
    recordCard(page, {
      name,
      place,
      fields,
      schema,
      store: { update, remove },
      actions,
      lead: list,
      show,
    }),
  ];
}
