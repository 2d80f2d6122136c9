// Searching a collection of documents: the query, its filters and order, and pages of hits.

import { server } from "../api.js";
import { bound, labelled, options, pageNumber, pager } from "../controls.js";
import { count, counted, h, reveal } from "../dom.js";
import { filterMessage } from "../filters.js";
import { follow } from "../history.js";
import { deletedNotice, emptyNotice } from "../notices.js";
import { intro, note } from "../parts.js";
import { shown } from "../stored.js";
import { Outcome } from "../writes.js";
import { documentName, hitList, wholeDocument } from "./documents.js";
import { Facets } from "./facets.js";
import { Filters } from "./filter-form.js";
import { forgetUpload, unfinishedNote } from "./storing.js";
import { withUpload } from "./upload.js";

const HITS = 10; // on one page
const PASSAGES = 5; // of a hit
const DEEPEST = 10000; // the server's limit on an offset
const ANEW = { page: "1", id: "" };

export async function searchView(page) {
  const { space } = page;
  const heading = space.holdsIds
    ? intro("Search documents", "A query finds its words in any form, and forgives typing slips.")
    : intro(
        "Search documents by meaning",
        "A document can match by a related word, not only the one typed. ",
        space.senseCount > 0 && "A context chooses the query's sense.",
      );
  const collection = page.given.collection ?? space.collections[0];
  const place = page.place("collection", collection);
  if (!space.collections.length)
    return [heading, shown.get(place) && deletedNotice(collection), withUpload(page)];
  const state = page.start(
    { q: "", context: "", like: "", where: "", sort: "", ...ANEW },
    { collection },
  );
  if (!space.collections.includes(collection)) {
    const link = (name) => h("a", { href: page.link("search", { collection: name }) }, name);
    const others = h("span.chips", {}, "This space has", space.collections.map(link));
    if (shown.get(place)) return [heading, deletedNotice(collection, others)];
    return [heading, emptyNotice(["There is no collection ", h("q", {}, collection)], others)];
  }
  shown.set(place, collection);
  const info = (await space.call("DescribeCollection", { collection })).collection;
  const texts = info.textFields.map(({ name }) => name);
  const fields = info.fields.map(({ name, type }) => ({ name, types: [type] }));
  const filters = new Filters(state, fields, ANEW);
  const schema = { fields: fields.filter(({ name }) => !texts.includes(name)), reserved: "id" };
  const facets = await Facets.open(space, collection, filters, texts);

  const k = space.k(HITS);
  const question = ({ q, context }) =>
    q.trim() && {
      query: q,
      prefix: true,
      passages: PASSAGES,
      context: context.trim() ? { text: context } : undefined,
    };
  const request = (values, number) => ({
    collection,
    ...(values.like ? { like: values.like } : question(values)),
    filters: filterMessage(filters.tests),
    sort: values.sort || undefined,
    k,
    offset: (number - 1) * k || undefined,
  });
  const passagesOf = async (values, ask) => {
    if (values.like || !question(values)) return [];
    const only = filterMessage([["id", "in", values.id]]);
    const { hits } = await ask("Search", { collection, ...question(values), filters: only });
    return hits.find((hit) => hit.id === values.id)?.passages ?? [];
  };

  const draw = async (values, ask) => {
    if (values.id)
      return wholeDocument(page, info, schema, values.id, await passagesOf(values, ask), ask);
    const search = (number) => ask("Search", { ...request(values, number), ...facets.request });
    const pagesFor = (total) => Math.ceil(Math.min(total, DEEPEST + 1) / k);
    let reply = await search(pageNumber(values, pagesFor(Infinity)));
    const total = Number(reply.total);
    if (total && !reply.hits.length) reply = await search(pagesFor(total)); // past the last page
    const asked = request(values, 1);
    await facets.draw(asked, reply);
    if (!total) return nothingFound(page, asked, info, filters);
    return [
      h(
        "p.note",
        { role: "status" },
        counted(total, "document"),
        values.like && [" like ", h("q", {}, await documentName(page, info, values.like))],
      ),
      asked.context &&
        !reply.contextApplied &&
        note("The context has no known word of its own, so it changed nothing."),
      hitList(page, info, reply.hits, {
        isScored: Boolean(asked.query || asked.like),
        wanted: [...filters.tested, values.sort.replace(/^-/, "")],
      }),
      pager(state, pagesFor(total)),
      total > DEEPEST + k &&
        note(`The pages end after ${count(DEEPEST)} hits. Filters reach the others.`),
    ];
  };
  const results = page.panel("div.stack.results", Object.keys(state.values), draw);
  state.onStep(["page", "id", "like"], () => reveal(results));

  const hasOtherFields = filters.fields.some(({ name }) => !["id", ...texts].includes(name));
  const retyped = { ...ANEW, like: "" };
  const content = (uploadButton) => [
    collectionBar(page, info, uploadButton),
    h(
      "section.card.query",
      {},
      labelled(
        "Query",
        bound(state, "q", "input", { type: "search", placeholder: "What to find" }, retyped),
      ),
      space.senseCount > 0 &&
        labelled(
          "Context (optional)",
          bound(state, "context", "input", { placeholder: "Words of the sense you mean" }, ANEW),
        ),
      labelled("Order", bound(state, "sort", "select", {}, ANEW, orders(filters.fields))),
    ),
    hasOtherFields || filters.tests.length
      ? filters.beside(results, facets.node, facets.valuesOf)
      : h("section.card", {}, results),
  ];
  return [heading, withUpload(page, content)];
}

function orders(fields) {
  const ends = ({ name, types }) => {
    const [rising, falling] = {
      number: ["lowest first", "highest first"],
      date: ["earliest first", "latest first"],
    }[types[0]] ?? ["A to Z", "Z to A"];
    return options({ [name]: `${name}, ${rising}`, [`-${name}`]: `${name}, ${falling}` });
  };
  return [options({ "": "Best match first" }), fields.map(ends)];
}

function collectionBar(page, { name, documents, textFields }, uploadButton) {
  const { space, state } = page;
  const outcome = new Outcome();
  const onchange = ({ target }) =>
    follow(page.link("search", { collection: target.value, q: state.values.q }));
  const remove = async () => {
    await space.call("DeleteCollection", { name });
    forgetUpload(space, name);
    page.leaveFor({});
  };
  const searched = textFields.map((field) => field.name).join(", ");
  return [
    h(
      "div.toolbar",
      {},
      h(
        "div.collection",
        {},
        h(
          "select",
          { "aria-label": "Collection", "data-key": "collection", onchange },
          options(space.collections, name),
        ),
        note(`${counted(Number(documents), "document")}, searched in ${searched}`),
      ),
      !server.readOnly && [uploadButton, outcome.deleteButton("Delete collection", name, remove)],
    ),
    unfinishedNote(space, name, Number(documents)),
    outcome.node,
  ];
}

/** It names only a cause that it has checked. */
async function nothingFound(page, asked, info, filters) {
  const { space } = page;
  if (!Number(info.documents))
    return emptyNotice("This collection is empty", "It has no documents yet.");
  const unfiltered =
    asked.filters && (await space.call("Search", { ...asked, filters: undefined, k: 1 }));
  const hidden = Number(unfiltered?.total);
  if (hidden) {
    const title = `The filters leave out ${hidden > 1 ? `all ${count(hidden)} documents` : "the one document"} found`;
    return emptyNotice(title, filters.clearButton());
  }
  if (asked.like)
    return emptyNotice(
      "No similar document",
      "None is like ",
      h("q", {}, await documentName(page, info, asked.like)),
      ".",
    );
  return emptyNotice("No document matches", "Nothing was found for ", h("q", {}, asked.query), ".");
}
