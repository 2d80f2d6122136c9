// Storing a file's documents as a new collection, and going on where that was cut short.

import { ApiError, mistyped } from "../api.js";
import { count, counted, h } from "../dom.js";
import { follow } from "../history.js";
import { note } from "../parts.js";
import { StoredMap } from "../stored.js";
import { batches } from "./columns.js";

// By [space, collection], the `source` of each upload that this browser began and did not end.
const unfinished = new StoredMap(localStorage, "uploads");

/** The collection that an upload of this file left unfinished, if there is one. */
export function unfinishedFrom(space, file) {
  const isIt = (name) => unfinished.get([space.name, name])?.file === file;
  return space.collections.find(isIt);
}

export function unfinishedNote(space, name, documents) {
  const source = unfinished.get([space.name, name]);
  return (
    documents < source?.total &&
    h(
      "p.remark",
      { role: "status" },
      h("strong", {}, "Unfinished. "),
      `It has ${count(documents)} of the ${counted(source.total, "document")} of ${source.file}. `,
      "To finish it, drop that file here again.",
    )
  );
}

export function forgetUpload(space, name) {
  unfinished.delete([space.name, name]);
}

/** Gives `store(job)` for one file. After a failure, the same job goes on from where it stopped. */
export function storer(page, outcome, file) {
  const { space } = page;
  let progress = {}; // of the last job

  return ({ name, documents, ...choices }) => {
    const place = [space.name, name];
    const source = { file, total: documents.length, ...choices };
    const key = JSON.stringify([name, source]);
    if (progress.key !== key) progress = { key, stored: 0 };
    const soFar = () =>
      `${count(progress.stored)} of ${counted(documents.length, "document")} stored`;

    const create = async () => {
      const { collections } = await space.call("Describe", {});
      if (collections.includes(name)) {
        if (JSON.stringify(unfinished.get(place)) === JSON.stringify(source)) return;
        const message = unfinished.get(place)
          ? "An unfinished collection has it, made from another file or with other choices."
          : "Another collection has it. Choose a different one.";
        throw new ApiError({ code: "ALREADY_EXISTS", message });
      }
      progress.stored = 0;
      unfinished.set(place, source); // First, since the reply may get lost.
      const textFields = choices.texts.map((field) => ({ name: field }));
      try {
        await space.call("CreateCollection", { name, textFields, dateOrder: choices.dateOrder });
      } catch (error) {
        if (error.code !== "UNAVAILABLE") unfinished.delete(place);
        throw error;
      }
    };
    const write = async () => {
      if (!choices.texts.length) throw mistyped("Tick a field to search in.");
      await create();
      for (const documentsJson of batches(documents.slice(progress.stored), space.limits)) {
        outcome.show(
          h("progress", { max: documents.length, value: progress.stored, "aria-label": "Stored" }),
          note(soFar(), " in ", h("q", {}, name)),
        );
        await space.call("UpsertDocuments", { collection: name, documentsJson });
        progress.stored += documentsJson.length;
      }
      unfinished.delete(place);
      const href = page.link("search", { collection: name });
      if (!outcome.node.closest("main"))
        return h("p.saved", {}, soFar(), " in ", h("a", { href }, name), ".");
      return page.state?.address === href ? page.reopen() : follow(href);
    };
    const discard = async () => {
      await space.call("DeleteCollection", { name });
      forgetUpload(space, name);
    };
    const remedy = ({ code }) =>
      unfinished.get(place) && [
        code !== "ALREADY_EXISTS" && note(soFar()),
        outcome.deleteButton("Delete the unfinished collection", name, discard),
      ];
    outcome.attempt(["Making the collection ", h("q", {}, name), "…"], write, remedy);
  };
}
