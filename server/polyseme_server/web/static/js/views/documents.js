// Documents: as hits, with the reason for each, and in whole.

import { ApiError } from "../api.js";
import { counted, decimal, h } from "../dom.js";
import { parseExactly } from "../json.js";
import { emptyNotice } from "../notices.js";
import { fieldValue } from "../parts.js";
import { recordCard } from "./record.js";

const MOST_FIELDS = 6;
const FIELD = 80; // characters
const REASONS = {
  MATCH_REASON_TYPO: "spelling",
  MATCH_REASON_PREFIX: "completed",
  MATCH_REASON_COMPOUND: "compound",
};

export function hitList({ state }, hits, isScored) {
  return h(
    "ol.hits",
    {},
    hits.map((each) => hit(state, each, isScored)),
  );
}

function hit(state, found, isScored) {
  const { id, score, snippet, snippetStart, snippetField, marks, matches, truncated } = found;
  const fields = Object.entries(parseExactly(found.fieldsJson || "{}")).filter(
    ([, value]) => value !== "",
  );
  const title = fields.find(
    ([name, value]) => /^(title|name)$/i.test(name) && typeof value === "string",
  );
  const others = fields.filter((field) => field !== title && field[0] !== snippetField);
  const text = marked(snippet, marks);
  const isTitle = title?.[1] === snippet;
  const open = (label) => h("button.link", { onclick: () => state.go({ id }) }, label);
  const field = ([name, value]) =>
    h("span", {}, h("span.caption", {}, name), " ", fieldValue(value, FIELD));
  const unseen = others.length - MOST_FIELDS;
  return h(
    "li",
    { "data-id": id },
    h(
      "div.toolbar",
      {},
      h("h2", {}, open(isTitle ? text : (title?.[1] ?? id))),
      isScored && h("span.score", {}, `score ${decimal(score)}`),
    ),
    !isTitle && h("p", {}, snippetStart > 0 && "… ", text),
    h(
      "p.fields",
      {},
      title && field(["id", id]),
      others.slice(0, MOST_FIELDS).map(field),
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
      open("Whole document"),
      similarButton("button.link", state, id),
    ),
  );
}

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

export async function wholeDocument(page, collection, id, ask) {
  const { space, state } = page;
  const back = h(
    "p",
    {},
    h("button.link", { onclick: () => state.go({ id: "" }) }, "← All results"),
  );
  const read = async (call) => {
    const [{ documentsJson }] = await call("GetDocuments", { collection, ids: [id] });
    const fields = parseExactly(documentsJson[0]);
    delete fields?.id;
    return fields;
  };
  const fields = await read(ask);
  if (!fields)
    return [back, emptyNotice("No such document", "None has the id ", h("q", {}, id), ".")];

  const load = async () => {
    const now = await read(space.call.bind(space));
    if (!now) throw new ApiError({ code: "NOT_FOUND", message: "It has been deleted meanwhile." });
    return now;
  };
  const save = (changed) =>
    space.call("UpsertDocuments", {
      collection,
      documentsJson: [JSON.stringify({ ...changed, id })],
    });
  const remove = async () => {
    await space.call("DeleteDocuments", { collection, ids: [id] });
    state.set({ id: "", like: state.values.like === id ? "" : state.values.like });
    page.reopen();
  };
  const actions = similarButton("button", state, id);
  return [
    back,
    recordCard(page, {
      name: id,
      place: [collection, id],
      fields,
      store: { load, save, remove },
      actions,
    }),
  ];
}
