// Empty and error states.

import { h } from "./dom.js";
import { inPageWords } from "./wording.js";

const TITLES = {
  UNAVAILABLE: "The server does not answer",
  RESOURCE_EXHAUSTED: "The server is busy",
  UNAUTHENTICATED: "This server needs a key",
  PERMISSION_DENIED: "Not allowed",
  MISTYPED: "Nothing was saved",
  NOT_FOUND: "Not found",
  DELETED: "Deleted",
  ALREADY_EXISTS: "That name is taken",
  INVALID_ARGUMENT: "That does not work",
  FAILED_PRECONDITION: "That is not possible here",
};
const PASSING = ["UNAVAILABLE", "RESOURCE_EXHAUSTED", "ABORTED", "CANCELLED", "DEADLINE_EXCEEDED"];

export function emptyNotice(title, ...hint) {
  return h("div.notice", { role: "status" }, h("strong", {}, title), h("p", {}, hint));
}

export function deletedNotice(name, ...hint) {
  return emptyNotice("Deleted", h("q", {}, name), " has been deleted. ", hint);
}

export function errorNotice(error, { respell, retry, extra } = {}) {
  if (!error.code) console.error(error);
  if (error.unknownWord !== undefined) return unknownWord(error, respell, extra);
  return h(
    "div.notice.error",
    { role: "alert" },
    h("strong", {}, TITLES[error.code] ?? "Something went wrong"),
    h("p", {}, inPageWords(error)),
    retry && PASSING.includes(error.code) && h("button", { onclick: retry }, "Try again"),
    extra,
  );
}

function unknownWord({ unknownWord: word, suggestions }, respell, extra) {
  const offer = (spelling) =>
    h("button.chip", { onclick: () => respell(word, spelling) }, spelling);
  return h(
    "div.notice.unknown",
    { role: "alert" },
    h("strong", {}, h("q", {}, word), " is not in this space"),
    respell && suggestions.length > 0
      ? h("p.chips", {}, "Did you mean", suggestions.map(offer))
      : h("p", {}, "Nothing there has a similar spelling."),
    extra,
  );
}
