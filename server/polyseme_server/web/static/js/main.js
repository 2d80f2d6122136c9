// The frame around the views: navigation, the choice of space, and the key.

import { hasKey, meetServer, server, setKey } from "./api.js";
import { codeCard } from "./code.js";
import { options } from "./controls.js";
import { counted, h, redraw } from "./dom.js";
import { advance, amend, flush, follow, release, restoreScroll } from "./history.js";
import { keyForm } from "./key.js";
import { errorNotice } from "./notices.js";
import { Page } from "./page.js";
import { intro } from "./parts.js";
import { Space } from "./space.js";
import { addressOf, readAddress } from "./state.js";
import { browseView } from "./views/browse.js";
import { contextView } from "./views/context.js";
import { neighborsView } from "./views/neighbors.js";
import { relationsView } from "./views/relations.js";
import { searchView } from "./views/search.js";
import { subsetsView } from "./views/subsets.js";

const VIEWS = new Map([
  ["context", { title: "In context", draw: contextView, needsWords: true }],
  ["neighbors", { title: "Neighbors", draw: neighborsView }],
  ["browse", { title: "Senses & dimensions", draw: browseView }],
  ["relations", { title: "Relations", draw: relationsView }],
  ["subsets", { title: "Subsets", draw: subsetsView }],
  ["search", { title: "Search", draw: searchView }],
]);

const main = document.querySelector("main");
const leftAt = new Map(); // By its plain address, how each view was left.
let visits = 0; // A visit that a later one has overtaken draws nothing.

const viewsOf = (space) =>
  [...VIEWS.keys()].filter((name) => !(space?.holdsIds && VIEWS.get(name).needsWords));
const suitable = (view, space) => (viewsOf(space).includes(view) ? view : viewsOf(space)[0]);

async function show() {
  const visit = ++visits;
  const { view: asked, values } = readAddress();
  release();
  main.setAttribute("aria-busy", "true");
  const again = (address) => visit === visits && reopen(address);
  let space, page, content;
  try {
    if (!server.paths) await meetServer();
    space = await Space.open(values.space);
    page = new Page(suitable(asked, space), space, values, again);
    content = [await VIEWS.get(page.view).draw(page), page.state && codeCard(page)];
  } catch (error) {
    page = undefined;
    content = obstacle(error, asked, values);
  }
  if (visit !== visits) return;
  const view = suitable(asked, space);
  document.title = `${VIEWS.get(view).title} · Polyseme`;
  if (page && !page.state) leftAt.delete(page.link(view)); // What it showed is gone.
  drawServer(view, space);
  drawLinks(view, space, space?.name ?? values.space);
  redraw(main, content);
  main.removeAttribute("aria-busy");
  restoreScroll(page?.filled);
  if (!page?.state) return;
  page.state.onChange = (isStep) => visit === visits && record(page, isStep);
  record(page, false);
}

function reopen(address) {
  amend(address);
  flush();
  show();
}

function record(page, isStep) {
  (isStep ? advance : amend)(page.state.address);
  leftAt.set(page.link(page.view), page.state.address);
  document.querySelector("nav [aria-current]").href = page.state.address;
}

function obstacle(error, view, values) {
  if (error.code === "UNAUTHENTICATED") {
    setKey(undefined);
    const heading = intro("This server needs a key", "The page takes the same keys as gRPC.");
    return h("div.card.gate", {}, heading, keyForm(show));
  }
  const elsewhere =
    values.space && h("a", { href: addressOf(view, {}) }, "Open a space that is served");
  const extra = error.code === "NOT_FOUND" && elsewhere;
  return h("div.gate", {}, errorNotice(error, { retry: show, extra }));
}

/** The space's name is known even while the server is not there to describe it. */
function drawLinks(view, space, spaceName) {
  const link = (name) => {
    const plain = addressOf(name, { space: spaceName });
    const attributes = {
      href: leftAt.get(plain) ?? plain,
      "aria-current": name === view && "page",
    };
    return h("a", { ...attributes, "data-key": name }, VIEWS.get(name).title);
  };
  redraw(document.querySelector("nav"), viewsOf(space).map(link));
  document.querySelector(".brand").href = addressOf("", { space: spaceName });
}

function drawServer(view, space) {
  const forget = () => {
    setKey(undefined);
    reopen();
  };
  redraw(
    document.querySelector("#server"),
    space && [spacePicker(view, space), h("span.facts", {}, facts(space))],
    server.needsKey && hasKey() && h("button", { onclick: forget }, "Forget key"),
  );
}

function spacePicker(view, space) {
  if (!space.choice) return h("strong", {}, space.name);
  const onchange = (event) => follow(addressOf(view, { space: event.target.value }));
  return h(
    "select",
    { "aria-label": "Space", "data-key": "space", onchange },
    options(space.spaces, space.name),
  );
}

function facts({ size, holdsIds, dimensions, senseCount }) {
  const entries = holdsIds ? counted(size, "entry", "entries") : counted(size, "word");
  const senses = senseCount ? [counted(senseCount, "sense")] : [];
  return [entries, counted(dimensions, "dimension"), ...senses].join(" · ");
}

addEventListener("popstate", show);
show();
