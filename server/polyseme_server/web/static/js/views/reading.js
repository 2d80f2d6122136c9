// A word read in one context by one method: its senses before and after, and its neighbors.

import { decimal, h } from "../dom.js";
import { emptyNotice } from "../notices.js";
import { note, skippedNote, wordBars } from "../parts.js";
import { inFixedOrder, shape } from "./senses.js";

/** `text` names the state's sentence. The state's `sense` is "slot:id:version" while one is chosen. */
export function reading(page, { slot, text, method, isShown }) {
  const { state, space } = page;
  const draw = async (values, ask) => {
    const word = values.word.trim();
    if (!isShown(values)) return h("div.skeleton");
    if (!word) return waiting();
    const context = values[text].trim() ? { context: { text: values[text] }, method } : {};
    const query = { positive: [{ word }], k: space.k(10) };
    let reply = { senses: [] };
    try {
      if (space.senseCount) reply = await ask("Contextualize", { word, ...context });
      const senses = inFixedOrder(reply.senses);
      const nameOf = ({ id }) => `${slot}:${id}:${reply.sensesVersion}`;
      const chosen = senses.find((sense) => values.sense === nameOf(sense));
      const near = await neighbors(ask, query, context, chosen, reply.sensesVersion);
      const choose = (sense) => state.set({ sense: sense === chosen ? "" : nameOf(sense) });
      const strongest = senses.find(({ id }) => id === reply.senses[0].id);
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
            senseBars(senses, chosen, choose),
            note(
              "Each bar is a share of these senses' weights. The API gives the weights, which stand beside it. ",
              hint,
            ),
          ),
        h(
          "div.neighbors",
          { "--color": (chosen ?? strongest)?.color },
          h("h3.caption", {}, chosen ? "Neighbors in this sense" : "Neighbors"),
          wordBars(page, near.neighbors),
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

async function neighbors(ask, query, context, sense, sensesVersion) {
  if (sense?.before === 0) {
    // Only the context brought this sense out, so the word has no vector in it.
    const { rankings } = await ask("TopWords", { senses: [sense.id], sensesVersion, k: query.k });
    return { neighbors: rankings[0].words, skippedWords: [] };
  }
  const reply = await ask("Neighbors", {
    query: { ...query, ...(sense ? { sense: sense.id, sensesVersion } : context) },
  });
  return reply.result;
}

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

function senseBars(senses, chosen, choose) {
  const bar = (sense, when, label) => {
    const share = sense[when] / (senses.reduce((sum, each) => sum + each[when], 0) || 1);
    return h(
      `span.bar.${when}`,
      { "--size": share },
      h("span", {}, label),
      h("span.track"),
      h("span.score", {}, `${Math.round(100 * share)}%`),
      h("span.weight", { title: "Its weight" }, decimal(sense[when])),
    );
  };
  const row = (sense) =>
    h(
      "button.sense",
      {
        onclick: () => choose(sense),
        title: `Show the neighbors in sense ${sense.id}`,
        "aria-pressed": String(sense === chosen),
        "data-key": `sense-${sense.id}`,
        "--color": sense.color,
      },
      h("span.label", {}, shape(sense), sense.words.slice(0, 3).join(", ")),
      bar(sense, "before", "before"),
      bar(sense, "after", "after"),
    );
  return h("div.senses", {}, senses.map(row));
}
