// A sentence's words, as buttons.

import { h } from "../dom.js";

const MOST_BUTTONS = 200;
export const WORD = /[\p{L}\p{M}\p{N}_]+(?:['’.&-][\p{L}\p{M}\p{N}_]+)*(?:\+\+|#)?/gu; // as on the server

export const isSameWord = (one, other) => one.toLowerCase() === other.trim().toLowerCase();

/** Each `token`, its `word` without a possessive, and its `start` in the text. */
export function tokensOf(text) {
  const describe = ({ 0: token, index }) => ({
    token,
    word: token.replace(/['’]s$/i, ""),
    start: index,
  });
  return [...text.matchAll(WORD)].map(describe);
}

export function tokenButtons(text, isChosen, choose) {
  const button = (found, index) => {
    const attributes = {
      onclick: () => choose(found),
      "aria-pressed": String(isChosen(found)),
      "data-key": `token-${index}`,
    };
    return h("button", attributes, found.token);
  };
  return tokensOf(text).slice(0, MOST_BUTTONS).map(button);
}
