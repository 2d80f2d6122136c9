// Asking for an API key.

import { setKey } from "./api.js";
import { labelled } from "./controls.js";
import { h } from "./dom.js";

/** `done` runs once a key is stored. */
export function keyForm(done, problem) {
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "\\s*[!-~]+\\s*",
    title: "ASCII characters, without spaces",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    setKey(input.value.trim());
    done();
  };
  setTimeout(() => input.focus());
  return h(
    "form.key",
    { onsubmit },
    h("div.inline", {}, labelled("API key", input), h("button.primary", {}, "Use this key")),
    problem && h("p.problem", { role: "alert" }, problem),
    h("p.note", {}, "The key stays in this tab. It is never part of a link or of the code shown."),
  );
}
