// The frame around the views: navigation, the choice of space, and the key.

import { hasKey, meetServer, server, setKey } from "./api.js";
import { codeCard } from "./code.js";
import { count, h, redraw } from "./dom.js";
import { keyForm } from "./key.js";
import { errorNotice } from "./notices.js";
import { Page } from "./page.js";
import { intro } from "./parts.js";
import { Space } from "./space.js";
import { addressOf, readAddress } from "./state.js";
import { browseView } from "./views/browse.js";
import { contextView } from "./views/context.js";
import { relationsView } from "./views/relations.js";
import { searchView } from "./views/search.js";

const VIEWS = new Map([
  ["context", { title: "In context", draw: contextView }],
  ["browse", { title: "Senses & dimensions", draw: browseView }],
  ["relations", { title: "Relations", draw: relationsView }],
  ["search", { title: "Search", draw: searchView }],
]);

const main = document.querySelector("main");
let shown; // the Page on show
let visits = 0; // A visit that a later one has overtaken draws nothing.

async function show() {
  const visit = ++visits;
  const { view: asked, values } = readAddress();
  const view = VIEWS.has(asked) ? asked : "context";
  shown?.state?.close();
  main.setAttribute("aria-busy", "true");
  let page, content;
  try {
    if (!server.paths) await meetServer();
    page = new Page(view, await Space.open(values.space), values);
    content = [await VIEWS.get(view).draw(page), page.state && codeCard(page)];
  } catch (error) {
    content = obstacle(error, view, values);
  }
  if (visit !== visits) return;
  shown = page;
  document.title = `${VIEWS.get(view).title} · Polyseme`;
  drawHeader(view, page?.space);
  redraw(main, content);
  main.removeAttribute("aria-busy");
  scrollTo(0, 0);
}

function obstacle(error, view, values) {
  if (error.code === "UNAUTHENTICATED") {
    const problem = hasKey() && "That key is not one of this server's.";
    setKey(undefined);
    const heading = intro("This server needs a key", "The page takes the same keys as gRPC.");
    return h("div.card.gate", {}, heading, keyForm(show, problem));
  }
  const elsewhere =
    values.space && h("a", { href: addressOf(view, {}) }, "Open a space that is served");
  const extra = error.code === "NOT_FOUND" && elsewhere;
  return h("div.gate", {}, errorNotice(error, { retry: show, extra }));
}

function drawHeader(view, space) {
  const link = ([name, { title }]) => {
    const href = addressOf(name, { space: space?.choice });
    return h("a", { href, "data-key": name, "aria-current": name === view && "page" }, title);
  };
  redraw(document.querySelector("nav"), [...VIEWS].map(link));
  const forget = () => {
    setKey(undefined);
    show();
  };
  redraw(
    document.querySelector("#server"),
    space && [spacePicker(view, space), h("span.facts", {}, facts(space))],
    server.needsKey && hasKey() && h("button", { onclick: forget }, "Forget key"),
  );
}

function spacePicker(view, space) {
  if (!space.choice) return h("strong", {}, space.name);
  const onchange = (event) => (location.hash = addressOf(view, { space: event.target.value }));
  const option = (name) => h("option", { value: name, selected: name === space.name }, name);
  return h(
    "select",
    { "aria-label": "Space", "data-key": "space", onchange },
    space.spaces.map(option),
  );
}

function facts({ size, dimensions, senseCount }) {
  const senses = senseCount ? ` · ${count(senseCount)} senses` : "";
  return `${count(size)} words · ${count(dimensions)} dimensions${senses}`;
}

addEventListener("hashchange", show);
show();
