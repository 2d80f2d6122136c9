// Asking for an API key.

import { call, setKey } from "./api.js";
import { form, labelled } from "./controls.js";
import { h, isTyping } from "./dom.js";

/** `done` runs once a key is stored. One that the server refuses replaces nothing. */
export function keyForm(done) {
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: "\\s*[!-~]+\\s*",
    title: "ASCII characters, without spaces",
  });
  const problem = h("p.problem", { role: "alert", hidden: true });
  const submit = async () => {
    const key = input.value.trim();
    try {
      await call("Describe", {}, key);
    } catch (error) {
      const isWrong = error.code === "UNAUTHENTICATED";
      problem.textContent = isWrong ? "That key is not one of this server's." : error.message;
      problem.hidden = false;
      return;
    }
    setKey(key);
    done();
  };
  setTimeout(() => isTyping() || input.focus()); // Or it would swallow the rest of a query.
  return form(
    "form.key",
    submit,
    h("div.inline", {}, labelled("API key", input), h("button.primary", {}, "Use this key")),
    problem,
    h("p.note", {}, "The key stays in this tab. It is never part of a link or of the code shown."),
  );
}
