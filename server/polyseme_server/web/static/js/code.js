// The card under every view: its requests as code, and its address.

import { h } from "./dom.js";
import { WRITERS } from "./snippets.js";

let language = "Python"; // The choice outlasts a view.

export function codeCard(page) {
  const code = h("code");
  const write = () => {
    const { requests } = page;
    code.textContent = requests.length
      ? WRITERS[language](requests, page.space.choice)
      : "# The requests behind this view will appear here.";
  };
  const option = (name) => {
    const onchange = () => {
      language = name;
      write();
    };
    const radio = h("input", {
      type: "radio",
      name: "language",
      checked: name === language,
      onchange,
    });
    return h("label", {}, radio, h("span", {}, name));
  };
  page.onRequests = write;
  write();
  return h(
    "section.card.code",
    {},
    h(
      "div.toolbar",
      {},
      h("h2", {}, "This view as code"),
      h(
        "div.choice",
        { role: "radiogroup", "aria-label": "Language" },
        Object.keys(WRITERS).map(option),
      ),
      copyButton("Copy code", () => code.textContent),
      copyButton("Copy link", () => new URL(page.state.address, location).href),
    ),
    h("pre", { tabindex: 0 }, code),
  );
}

/** Browsers give the clipboard only to pages on loopback or HTTPS. */
function copyButton(label, text) {
  const onclick = async () => {
    button.textContent = await navigator.clipboard.writeText(text()).then(
      () => "Copied",
      () => "Not copied",
    );
    setTimeout(() => (button.textContent = label), 1200);
  };
  const button = h("button", { onclick, "aria-live": "polite" }, label);
  return navigator.clipboard && button;
}
