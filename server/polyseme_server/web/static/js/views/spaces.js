// The server's spaces: creating and deleting them. It is an empty server's first page.

import { call, server } from "../api.js";
import { form, labelled, options } from "../controls.js";
import { h } from "../dom.js";
import { follow } from "../history.js";
import { METRICS } from "../metrics.js";
import { emptyNotice } from "../notices.js";
import { grid, intro, note } from "../parts.js";
import { Space } from "../space.js";
import { addressOf } from "../state.js";
import { inPageWords } from "../wording.js";
import { Outcome } from "../writes.js";

export async function spacesView(page) {
  const { spaces } = page.space;
  const heading = intro(
    spaces.length ? "Spaces" : "This server has no spaces yet",
    "A space holds vectors of one size, and any number of collections of documents.",
  );
  const ways = server.createsSpaces
    ? h("div.columns.two", {}, documentsCard(spaces), vectorsCard())
    : emptyNotice(
        "No space can be created here",
        "That needs a server with ",
        h("code", {}, "--data DIR"),
        " that is not read-only.",
      );
  return [heading, spaces.length > 0 && (await spaceList(page)), ways];
}

async function spaceList(page) {
  const outcome = new Outcome();
  const row = async (name, place) => {
    const remove = async () => {
      await call("DeleteSpace", { name });
      page.leaveFor(name === page.space.name ? { space: undefined } : {});
    };
    const loss = "Its entries, subsets and collections go with it.";
    const deletion =
      place < server.givenSpaces
        ? note("The server was started with it, so it cannot be deleted here.")
        : outcome.deleteButton("Delete", name, remove, loss);
    // One that is damaged must not hide the others.
    const space = await Space.open(name).catch((error) => ({ summary: inPageWords(error) }));
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, h("a", { href: addressOf("", { space: name }) }, name)),
      h(
        "td",
        {},
        space.summary,
        space.collections?.length > 0 && note(space.collections.join(", ")),
      ),
      h("td", {}, server.createsSpaces && deletion),
    );
  };
  const rows = await Promise.all(page.space.spaces.map(row));
  return h(
    "section.card.stack.results",
    {},
    grid("Spaces", ["Space", "What it holds", ""], rows),
    outcome.node,
  );
}

function documentsCard(taken) {
  const name = h("input", {
    required: true,
    value: taken.includes("documents") ? "" : "documents",
  });
  return creationCard(
    "Search your documents",
    "Make a space for them, and then drop a file on it. They need no vectors.",
    [labelled("Name of the documents' space", name)],
    "Create it and add a file",
    () => ({ name: name.value.trim() }),
  );
}

function vectorsCard() {
  const name = h("input", { required: true, placeholder: "products" });
  const dimensions = h("input", {
    required: true,
    type: "number",
    min: 1,
    max: 65536,
    placeholder: "384",
  });
  const names = Object.entries(METRICS).map(([key, metric]) => [key, metric.name]);
  const metric = h("select", {}, options(Object.fromEntries(names)));
  return creationCard(
    "Store your own vectors",
    "Give the size and the metric of the model that makes them. Neither can be changed here later.",
    [
      labelled("Name of the vectors' space", name),
      labelled("Dimensions", dimensions),
      labelled("Metric", metric),
    ],
    "Create the space",
    () => ({ name: name.value.trim(), dimensions: dimensions.valueAsNumber, metric: metric.value }),
  );
}

function creationCard(title, about, fields, label, request) {
  const outcome = new Outcome();
  const submit = () => {
    const asked = request();
    const write = async () => {
      await call("CreateSpace", asked);
      follow(addressOf("", { space: asked.name }));
    };
    outcome.attempt(["Creating ", h("q", {}, asked.name), "…"], write);
  };
  return h(
    "section.card.stack",
    {},
    h("div", {}, h("h2", {}, title), note(about)),
    form("form.stack", submit, fields, h("p", {}, h("button.primary", {}, label))),
    outcome.node,
  );
}
