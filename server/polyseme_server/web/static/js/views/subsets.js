// Saved subsets: their dimensions, and neighbors within them.

import { server } from "../api.js";
import { bound, labelled } from "../controls.js";
import { counted, decimal, h } from "../dom.js";
import { deletedNotice, emptyNotice } from "../notices.js";
import { intro, neighborLists, note } from "../parts.js";
import { shown } from "../stored.js";
import { Outcome } from "../writes.js";

export async function subsetsView(page) {
  const { space } = page;
  const heading = intro(
    "Saved subsets",
    "A subset is a few dimensions with a name and an index of their own. Any query can use it.",
  );
  const { subsets } = await space.call("ListSubsets", {});
  if (!subsets.length) {
    const link = h("a", { href: page.link("relations") }, "Relations");
    const notice = emptyNotice(
      "No subsets yet",
      "Find some dimensions under ",
      link,
      ", and save them.",
    );
    return [heading, h("div.card", {}, notice)];
  }
  const name = page.given.name ?? subsets[0].name;
  const state = page.start({ word: await space.example() }, { name });
  const subset = subsets.find((each) => each.name === name);

  const tile = ({ name: own, dimensions, index }) => {
    const link = h(
      "a.tile",
      { "aria-current": own === name && "true" },
      h("strong", {}, own),
      h("span.note", {}, index ? counted(dimensions.length, "dimension") : "damaged"),
    );
    state.watch(["word"], ({ word }) => (link.href = page.link("subsets", { name: own, word })));
    return link;
  };
  const place = page.place("subset", name);
  if (subset) shown.set(place, name);
  const gone = shown.get(place)
    ? deletedNotice(name)
    : emptyNotice("No such subset", "None is saved as ", h("q", {}, name), ".");
  return [
    heading,
    h(
      "div.sided",
      {},
      h("div.tiles", {}, subsets.map(tile)),
      h("section.card.stack", {}, subset ? details(page, subset) : gone),
    ),
  ];
}

function details(page, { name, dimensions, index }) {
  const { space, state } = page;
  const outcome = new Outcome();
  const remove = async () => {
    await space.call("DeleteSubset", { name });
    page.leaveFor({ word: state.values.word });
  };
  const dimension = (id) =>
    h("a.word", { href: page.link("browse", { kind: "dimensions", q: id, id }) }, id);

  const compare = async (values, ask) => {
    const word = space.key(values.word);
    if (!word) return emptyNotice("No word yet", "Type one to compare its neighbors.");
    const query = { positive: [{ word }], k: space.k(10), maxRank: space.frequent };
    const replies = await Promise.all([
      ask("Neighbors", { query }),
      ask("Neighbors", { query: { ...query, subset: { name } } }),
    ]);
    return neighborLists(page, [`All ${space.dimensions} dimensions`, name], replies);
  };
  const respell = (_, word) => state.go({ word });
  const heading = [
    h(
      "div.toolbar",
      {},
      h("h2", {}, name),
      !server.readOnly && outcome.deleteButton("Delete subset", name, remove),
    ),
    outcome.node,
  ];
  if (!index) {
    const remedy = "Its files cannot be read. Delete it, or save it again under Relations.";
    return [heading, emptyNotice("This subset is damaged", remedy)];
  }
  return [
    heading,
    h(
      "div",
      {},
      h("h3.caption", {}, "Dimensions. Open one for its top words."),
      h("p.mixed", {}, dimensions.map(dimension)),
    ),
    note(`Its index is ${index.kind}, with a recall@10 of ${decimal(index.recall)}.`),
    labelled("Neighbors of", bound(state, "word", "input")),
    page.panel("div", ["word"], compare, { respell }),
  ];
}
