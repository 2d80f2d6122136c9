// Searching a collection of documents, with the reason for each hit.

import { bound, labelled } from "../controls.js";
import { decimal, h } from "../dom.js";
import { emptyNotice } from "../notices.js";
import { intro, note } from "../parts.js";

const HITS = 10;
const MOST_FIELDS = 6;

export function searchView(page) {
  const { space } = page;
  const heading = intro(
    "Search documents by meaning",
    "A document can match by a related word, not only the one typed. A context chooses the query's sense.",
  );
  if (!space.collections.length) {
    const command = h("code", {}, "polyseme index DOCUMENTS SPACE_DIR --name NAME");
    const hint = [
      "Add one from JSON Lines, CSV or a folder of texts, then reload this page:",
      h("br"),
      command,
    ];
    return [heading, h("div.card", {}, emptyNotice("This space has no documents yet", hint))];
  }
  const state = page.start({ collection: space.collections[0], q: "", context: "" });

  const draw = async ({ collection, q, context }, ask) => {
    if (!q.trim())
      return emptyNotice("What are you looking for?", "Type a few words, or a whole question.");
    const chosen = context.trim() ? { text: context } : undefined;
    const reply = await ask("Search", { collection, query: q, k: space.k(HITS), context: chosen });
    if (!reply.hits.length) return nothingFound(page, q);
    return [
      chosen &&
        !reply.contextApplied &&
        note("The context has no known word of its own, so it changed nothing."),
      h("ol.hits", {}, reply.hits.map(hit)),
    ];
  };
  const respell = (unknown, spelling) =>
    state.set({ q: state.values.q.replace(unknown, () => spelling) });
  const option = (name) => h("option", { value: name }, name);
  return [
    heading,
    h(
      "section.card.query",
      {},
      labelled(
        "Query",
        bound(state, "q", "input", { type: "search", placeholder: "What to find" }),
      ),
      space.senseCount > 0 &&
        labelled(
          "Context (optional)",
          bound(state, "context", "input", { placeholder: "Words of the sense you mean" }),
        ),
      labelled(
        "Collection",
        bound(state, "collection", "select", {}, {}, space.collections.map(option)),
      ),
    ),
    page.panel("section.card.stack", ["collection", "q", "context"], draw, { respell }),
  ];
}

/** A word that the space lacks may be misspelled: asking for it fails, with spellings. */
async function nothingFound({ space }, q) {
  const words = q.match(/[\p{L}\p{M}]+/gu) ?? [];
  await space.call("Vectors", { words: words.slice(0, 20) });
  return emptyNotice("No document matches", "None has these words, or words related to them.");
}

function hit({ id, score, snippet, snippetStart, marks, matches, fieldsJson }) {
  const fields = Object.entries(JSON.parse(fieldsJson || "{}")).slice(0, MOST_FIELDS);
  const field = ([name, value]) =>
    `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`;
  const reason = ({ queryWord, word, similarity }) =>
    similarity < 1
      ? h(
          "span.reason.related",
          {},
          `${queryWord} → ${word}`,
          h("span.score", {}, decimal(similarity)),
        )
      : h("span.reason", {}, word);
  return h(
    "li",
    {},
    h("div.toolbar", {}, h("h2", {}, id), h("span.score", {}, `score ${decimal(score)}`)),
    h("p", {}, snippetStart > 0 && "… ", marked(snippet, marks)),
    fields.length > 0 && h("p.note.fields", {}, fields.map(field).join(" · ")),
    h("p.chips", {}, h("span.caption", {}, "Matched"), matches.map(reason)),
  );
}

function marked(snippet, marks) {
  const characters = [...snippet]; // The offsets count code points, not UTF-16 units.
  return [0, ...marks].map((start, index) => {
    const text = characters.slice(start, marks[index]).join("");
    return index % 2 ? h("mark", {}, text) : text;
  });
}
