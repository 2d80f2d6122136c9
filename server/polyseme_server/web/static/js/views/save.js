// Saving the top dimensions as a named subset.

import { pin } from "../activity.js";
import { call, mistyped, server } from "../api.js";
import { bound, form, labelled } from "../controls.js";
import { counted, h } from "../dom.js";
import { note } from "../parts.js";
import { addressOf } from "../state.js";
import { StoredMap } from "../stored.js";
import { Outcome } from "../writes.js";

// By [space, name], the saves that the server has not answered. Leaving the page cancels them.
const unanswered = new StoredMap(sessionStorage, "saves");

export function saveForm(page, currentDimensions) {
  if (server.readOnly) return note("This server is read-only, so subsets cannot be saved.");
  const { state, space } = page;
  const outcome = new Outcome();
  // An answer to a question is for the name in the question, with the dimensions on show.
  const describe = async () => ({ dimensions: await currentDimensions(), word: state.values.word });
  const name = bound(state, "name", "input", { required: true, placeholder: "sentiment" });
  return h(
    "div.save",
    {},
    form(
      "form.inline",
      () => save(outcome, [space.name, state.values.name.trim()], describe, false),
      labelled("Name for these dimensions", name),
      h("button.primary", {}, "Save subset"),
    ),
    outcome.node,
  );
}

/** When the page starts: say which saves a reload has cut short. */
export function offerInterruptedSaves() {
  for (const [place, { replace, ...subset }] of unanswered.entries()) {
    const outcome = new Outcome();
    const onclick = () => save(outcome, place, () => subset, replace);
    outcome.show(
      h("p", {}, "Saving the subset ", h("q", {}, place[1]), " was interrupted."),
      h("button", { onclick }, "Save it again"),
    );
    pin(outcome.node, () => unanswered.delete(place));
  }
}

/** `describe()` gives the `dimensions`, and a `word` to try them on. */
function save(outcome, place, describe, replace) {
  const [space, name] = place;
  const write = async () => {
    const { dimensions, word } = await describe();
    if (!dimensions) throw mistyped("Fill in each set of words first.");
    unanswered.set(place, { dimensions, word, replace });
    try {
      await call("CreateSubset", { space, name, subset: { listed: { dimensions } }, replace });
    } catch (error) {
      if (error.code !== "UNAVAILABLE") unanswered.delete(place);
      throw error;
    }
    unanswered.delete(place);
    const link = h("a", { href: addressOf("subsets", { space, name, word }) }, name);
    return h("p.saved", {}, `Saved ${counted(dimensions.length, "dimension")} as `, link, ".");
  };
  const onclick = () => save(outcome, place, describe, true);
  const remedy = ({ code }) =>
    code === "ALREADY_EXISTS" && h("button", { onclick }, "Replace ", h("q", {}, name));
  outcome.attempt(
    ["Saving the subset ", h("q", {}, name), " and building its index…"],
    write,
    remedy,
  );
}
