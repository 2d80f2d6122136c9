// The frame around the views: navigation, the choice of space, and the key.

import { hasKey, meetServer, server, setKey } from "./api.js";
import { codeCard } from "./code.js";
import { options, skipButton } from "./controls.js";
import { focusOn, h, keyed, redraw } from "./dom.js";
import { advance, amend, flush, follow, release, restoreScroll } from "./history.js";
import { keyForm } from "./key.js";
import { deletedNotice, errorNotice } from "./notices.js";
import { Page } from "./page.js";
import { intro } from "./parts.js";
import { Space } from "./space.js";
import { addressOf, readAddress } from "./state.js";
import { shown } from "./stored.js";
import { browseView } from "./views/browse.js";
import { contextView } from "./views/context.js";
import { neighborsView } from "./views/neighbors.js";
import { dropOrphanedDrafts } from "./views/record.js";
import { relationsView } from "./views/relations.js";
import { offerInterruptedSaves } from "./views/save.js";
import { searchView } from "./views/search.js";
import { spacesView } from "./views/spaces.js";
import { subsetsView } from "./views/subsets.js";
import { substitutesView } from "./views/substitutes.js";
import { pinRunningWrites } from "./writes.js";

const hasEntries = (space) => space.size > 0;
const hasWords = (space) => hasEntries(space) && !space.holdsIds;

// A view is offered on the spaces that it `suits`. The first such view is a space's first page.
const VIEWS = new Map([
  ["context", { title: "In context", draw: contextView, suits: hasWords }],
  ["substitutes", { title: "Substitutes", draw: substitutesView, suits: hasWords }],
  [
    "neighbors",
    { title: "Neighbors", draw: neighborsView, suits: (space) => space.dimensions > 0 },
  ],
  ["browse", { title: "Senses & dimensions", draw: browseView, suits: hasEntries }],
  ["relations", { title: "Relations", draw: relationsView, suits: hasEntries }],
  ["subsets", { title: "Subsets", draw: subsetsView, suits: hasEntries }],
  ["search", { title: "Search", draw: searchView, suits: (space) => space.name }],
  [
    "spaces",
    { title: "Spaces", draw: spacesView, suits: (space) => server.createsSpaces || !space.name },
  ],
]);

const main = document.querySelector("main");
const leftAt = new Map(); // By its plain address, how each view was left.
let visits = 0; // A visit that a later one has overtaken draws nothing.

const viewsOf = (space) =>
  [...VIEWS.keys()].filter((name) => !space || VIEWS.get(name).suits(space));
const suitable = (view, space) => (viewsOf(space).includes(view) ? view : viewsOf(space)[0]);

/** `focus` is the `data-key` of the element to focus. By default the one in use keeps it. */
async function show(focus = document.activeElement.dataset.key) {
  const visit = ++visits;
  const { view: asked, values } = readAddress();
  release();
  main.setAttribute("aria-busy", "true");
  const again = (address, key) => visit === visits && reopen(address, key);
  let space, page, content;
  try {
    if (!server.paths) await meetServer();
    space = await Space.open(values.space);
    shown.set([space.name], space.name);
    dropOrphanedDrafts(space);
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
  drawLinks(view, space, space?.name || values.space);
  redraw(main, content);
  main.removeAttribute("aria-busy");
  pinRunningWrites();
  restoreScroll(page?.filled);
  page?.filled.then(() => visit === visits && refocus(focus));
  if (!page?.state) return;
  page.state.onChange = (isStep) => visit === visits && record(page, isStep);
  record(page, false);
}

function reopen(address, focus) {
  amend(address);
  flush();
  show(focus);
}

/** Panels fill later than their view, and the user may have gone elsewhere by then. */
function refocus(key) {
  if (!document.activeElement.matches("body, main")) return;
  if (visits > 1) focusOn(keyed(key, main) ?? main, { preventScroll: true });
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
  const isGone = error.code === "NOT_FOUND" && values.space;
  const extra = isGone && h("a", { href: addressOf(view, {}) }, "See what is served");
  if (error.unknown?.kind === "space" && shown.get([values.space]))
    return h("div.gate", {}, deletedNotice(values.space, extra));
  return h("div.gate", {}, errorNotice(error, { retry: () => show(), extra }));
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
    space?.name && [spacePicker(view, space), h("span.facts", {}, space.summary)],
    server.needsKey && hasKey() && h("button", { onclick: forget }, "Forget key"),
  );
}

function spacePicker(view, space) {
  if (space.spaces.length < 2) return h("strong", {}, space.name);
  const onchange = (event) => follow(addressOf(view, { space: event.target.value }));
  return h(
    "select",
    { "aria-label": "Space", "data-key": "space", onchange },
    options(space.spaces, space.name),
  );
}

const results = () => main.querySelector(".results") ?? main;
document.body.prepend(skipButton("Skip to the results", results));
addEventListener("popstate", () => show());
offerInterruptedSaves();
show();
