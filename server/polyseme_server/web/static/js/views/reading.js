// A word read in one context by one method: its senses before and after, and its neighbors.

import { h } from "../dom.js";
import { METRICS } from "../metrics.js";
import { emptyNotice } from "../notices.js";
import { note, skippedNote, wordBars } from "../parts.js";
import { senseBars, senseNeighbors, winner } from "./senses.js";

/** `text` names the state's sentence. The state's `sense` is "slot:id:version" while one is chosen. */
export function reading(page, sensesOf, { slot, text, method, isShown }) {
  const { state, space } = page;
  const metric = method === "METHOD_PRODUCT" ? METRICS.cosine : space.metric;
  const draw = async (values, ask) => {
    const word = values.word.trim();
    if (!isShown(values)) return h("div.skeleton");
    if (!word) return waiting();
    const context = values[text].trim() ? { context: { text: values[text] }, method } : {};
    const query = { positive: [{ word }], k: space.k(10) };
    let reply = { senses: [] };
    try {
      if (space.senseCount) reply = await ask("Contextualize", { word, ...context });
      const senses = (await sensesOf(word)).dress(reply.senses);
      const nameOf = ({ id }) => `${slot}:${id}:${reply.sensesVersion}`;
      const chosen = senses.find((sense) => values.sense === nameOf(sense));
      const near = chosen
        ? await senseNeighbors(ask, word, query.k, chosen, reply.sensesVersion)
        : (await ask("Neighbors", { query: { ...query, ...context } })).result;
      const choose = (sense) => state.set({ sense: sense === chosen ? "" : nameOf(sense) });
      const hint = chosen
        ? "Click it again to return to the sentence."
        : "Click a sense for its own neighbors.";
      return [
        context.context && !contains(values[text], word) && absence(word),
        senses.length > 0 &&
          h(
            "div",
            {},
            h("h3.caption", {}, "Senses"),
            senseBars(senses, { chosen, choose }),
            note(
              "A bar is the sense's share of the word, before and after the sentence. Its weight stands beside it. ",
              hint,
            ),
          ),
        h(
          "div.neighbors",
          { "--color": (chosen ?? winner(senses))?.color },
          h("h3.caption", {}, chosen ? "Neighbors in this sense" : "Neighbors"),
          wordBars(page, near.neighbors, { metric: near.scoredBy ?? metric }),
        ),
        !chosen && !near.contextApplied && note(whyUnchanged(context)),
        skippedNote(near.skippedWords),
      ];
    } catch (error) {
      if (error.unknownWord === undefined) throw error;
      return waiting(); // Spellings are offered once, beside the word.
    }
  };
  return page.panel("div.reading", ["word", text, "sense", "compare"], draw);
}

const waiting = () => emptyNotice("Pick a word", "Its senses and neighbors will appear here.");

function whyUnchanged({ context, method }) {
  if (!context) return "There is no sentence, so this is the word alone.";
  const cause =
    method === "METHOD_PRODUCT" ? "shares no sense with the word" : "says nothing of the word";
  return `The sentence ${cause}, so this is the word alone.`;
}

/** In any case, and however a phrase is joined. Scripts without case may lack spaces too. */
function contains(text, word) {
  const pieces = (given) =>
    given
      .normalize("NFKC")
      .toLowerCase()
      .match(/\p{Lo}|[\p{LC}\p{M}\p{N}]+/gu);
  const spaced = (given) => ` ${pieces(given)?.join(" ")} `;
  return pieces(word) ? spaced(text).includes(spaced(word)) : text.includes(word);
}

function absence(word) {
  const rest = " is not in this sentence. It is read as if it stood among these words.";
  return h("p.remark", { role: "status" }, h("q", {}, word), rest);
}
