// Saving the top dimensions as a named subset.

import { server } from "../api.js";
import { labelled } from "../controls.js";
import { h, redraw } from "../dom.js";
import { keyForm } from "../key.js";
import { errorNotice } from "../notices.js";
import { note } from "../parts.js";

export function saveForm(page, currentDimensions) {
  if (server.readOnly) return note("This server is read-only, so subsets cannot be saved.");
  const name = h("input", {
    name: "subset",
    required: true,
    autocomplete: "off",
    placeholder: "sentiment",
  });
  const button = h("button.primary", {}, "Save subset");
  const outcome = h("div.outcome", { role: "status" });

  const save = async (replace) => {
    button.disabled = true;
    redraw(outcome, note("Building its index…"));
    try {
      const subset = { listed: { dimensions: (await currentDimensions()) ?? [] } };
      const reply = await page.space.call("CreateSubset", {
        name: name.value.trim(),
        subset,
        replace,
      });
      const { name: saved, dimensions } = reply.subset;
      const usage = h("code", {}, `client.neighbors(word, subset="${saved}")`);
      redraw(
        outcome,
        h("p.saved", {}, `Saved ${dimensions.length} dimensions. Use them with `, usage),
      );
    } catch (error) {
      redraw(outcome, errorNotice(error, { extra: remedy(error, replace) }));
    }
    button.disabled = false;
  };
  const remedy = ({ code }, replace) => {
    if (["PERMISSION_DENIED", "UNAUTHENTICATED"].includes(code))
      return keyForm(() => save(replace));
    return code === "ALREADY_EXISTS" && h("button", { onclick: () => save(true) }, "Replace it");
  };
  const onsubmit = (event) => {
    event.preventDefault();
    save(false);
  };
  return h(
    "div.save",
    {},
    h("form.inline", { onsubmit }, labelled("Name for these dimensions", name), button),
    outcome,
  );
}
