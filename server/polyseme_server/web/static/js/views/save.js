// Saving the top dimensions as a named subset.

import { server } from "../api.js";
import { bound, form, labelled } from "../controls.js";
import { counted, h } from "../dom.js";
import { note } from "../parts.js";
import { Outcome } from "../writes.js";

export function saveForm(page, currentDimensions) {
  if (server.readOnly) return note("This server is read-only, so subsets cannot be saved.");
  const { state, space } = page;
  const outcome = new Outcome();

  // A question about a name is answered for that name, whatever the box says by then.
  const save = (name, chosen, replace) => {
    const write = async () => {
      const dimensions = (await chosen) ?? [];
      await space.call("CreateSubset", { name, subset: { listed: { dimensions } }, replace });
      const href = page.link("subsets", { name, word: state.values.word });
      const saved = `Saved ${counted(dimensions.length, "dimension")} as `;
      return h("p.saved", {}, saved, h("a", { href }, name), ".");
    };
    const onclick = () => save(name, chosen, true);
    const remedy = ({ code }) =>
      code === "ALREADY_EXISTS" && h("button", { onclick }, "Replace ", h("q", {}, name));
    outcome.attempt("Building its index…", write, remedy);
  };
  const name = bound(state, "name", "input", { required: true, placeholder: "sentiment" });
  return h(
    "div.save",
    {},
    form(
      "form.inline",
      () => save(state.values.name.trim(), currentDimensions(), false),
      labelled("Name for these dimensions", name),
      h("button.primary", {}, "Save subset"),
    ),
    outcome.node,
  );
}
