// Requests, written out as a Python program or as shell commands.

import { server } from "./api.js";
import { filterDict } from "./filters.js";
import { isObject } from "./json.js";

/** JSON in which nothing is invisible. Its strings are also Python's. */
function json(value) {
  const escape = (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(
    /[\u007f-\u009f\u200b-\u200f\u2028-\u202e\u2066-\u2069]/g,
    escape,
  );
}

class Code extends String {} // Python source, as opposed to a string to be quoted.

function literal(value) {
  if (value instanceof Code) return String(value);
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (isObject(value)) {
    const items = Object.entries(value).map(([key, item]) => `${json(key)}: ${literal(item)}`);
    return `{${items.join(", ")}}`;
  }
  return { true: "True", false: "False", null: "None" }[json(value)] ?? json(value);
}

function invoke(name, positional, named = {}) {
  const given = Object.entries(named).filter(([, value]) => value !== undefined && value !== false);
  const keywords = given.map(([key, value]) => `${key}=${literal(value)}`);
  return new Code(`${name}(${[...positional.map(literal), ...keywords].join(", ")})`);
}

const method = (name) => name?.replace("METHOD_", "").toLowerCase();
const dimensions = (subset) => subset?.listed?.dimensions;
const sense = (id) => (id === undefined ? undefined : new Code(`sense_${id}`));

// The client's call for each request that the views make.
const PYTHON = {
  Neighbors: ({ query }) =>
    invoke("neighbors", [query.positive[0].word], {
      k: query.k,
      context: query.context?.text,
      method: method(query.method),
      sense: sense(query.sense),
      dimensions: dimensions(query.subset),
      subset: query.subset?.name,
      max_rank: query.maxRank,
      filters: query.filters && filterDict(query.filters),
      with_fields: query.withFields,
    }),
  Contextualize: ({ word, context, method: name }) =>
    invoke("contextualize", [word], { context: context?.text, method: method(name) }),
  Substitutes: ({ query: { word, sentence, at, k, maxRank } }) =>
    invoke("substitutes", [word, sentence], { at, k, max_rank: maxRank }),
  TopWords: ({ dimensions, senses, k, lowest, maxRank }) =>
    invoke("top_words", [], {
      dimension: dimensions?.[0],
      sense: sense(senses?.[0]),
      k,
      lowest,
      max_rank: maxRank,
    }),
  ScoreRelation: ({ relation: { interchangeable, opposite, relative } }) => {
    if (interchangeable) return `${invoke("interchangeable", [interchangeable.words])}.top(10)`;
    if (relative) return `${invoke("relative", [relative.concept, relative.members])}.top(10)`;
    const { positive, negative, twoSided } = opposite;
    return `${invoke("opposite", [positive, negative], { two_sided: twoSided })}.top(10)`;
  },
  ApplyRelation: ({ relative, word, k, topDimensions, maxRank }) =>
    invoke("apply_relative", [relative.concept, relative.members, word], {
      k,
      top_dimensions: topDimensions,
      max_rank: maxRank,
    }),
  Fields: ({ keys }) => invoke("fields", [keys]),
  ListSubsets: () => invoke("list_subsets", []),
  Search: ({
    query,
    collection,
    k,
    context,
    filters,
    offset,
    prefix,
    sort,
    facets,
    facetSize,
    like,
    passages,
  }) =>
    invoke("search", query ? [query] : [], {
      collection,
      like,
      k,
      offset,
      context: context?.text,
      filters: filters && filterDict(filters),
      prefix,
      sort,
      facets,
      facet_size: facetSize,
      passages,
    }),
  GetDocuments: ({ ids, collection }) => invoke("get_documents", [ids], { collection }),
};

/** A sense's id goes with its version, so that a rebuilt space refuses it. */
function senseLines({ request }) {
  const { sense: id = request.senses?.[0], sensesVersion } = request.query ?? request;
  if (id === undefined) return [];
  return [`${sense(id)} = SenseId(${id})`, `${sense(id)}.senses_version = ${json(sensesVersion)}`];
}

const address = () => `${location.hostname}:${server.grpcPort}`;

function python(requests, space) {
  const senses = [...new Set(requests.flatMap(senseLines))];
  const calls = requests.map(({ method, request }) => `print(client.${PYTHON[method](request)})`);
  const imports = senses.length ? ["from polyseme.results import SenseId"] : [];
  return program(space, "POLYSEME_API_KEY", imports, [...senses, ...calls]);
}

function program(space, key, imports, lines) {
  const client = invoke("Client", [address()], {
    space,
    api_key: server.needsKey && new Code(`os.environ["${key}"]`),
    tls: server.tls,
    tls_cert: server.needsCertificate && "client.pem",
    tls_key: server.needsCertificate && "client.key",
  });
  return [
    ...(server.needsKey ? ["import os"] : []),
    "from polyseme import Client",
    ...imports,
    "",
    `client = ${client}`,
    ...lines,
  ].join("\n");
}

/** A program that gives an empty space its first entries. */
export function upsertExample({ name, dimensions }) {
  const vectors = [0.1, 0.2].map((value) => new Code(`[${value}] * ${dimensions}`));
  const upsert = invoke("upsert", [["a", "b"], vectors, [{ price: 5 }, { price: 7 }]]);
  return program(name, "POLYSEME_ADMIN_KEY", [], [`client.${upsert}`]);
}

const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function commands(requests, space, start, end) {
  const key = server.needsKey && '-H "authorization: Bearer $POLYSEME_API_KEY"';
  const head = [...start, key].filter(Boolean).join(" ");
  const command = ({ method, request }) =>
    `${head} -d ${shellQuoted(json({ space, ...request }))} \\\n  ${end(server.paths[method])}`;
  return requests.map(command).join("\n\n");
}

function grpcurl(requests, space) {
  const certificate = server.needsCertificate && "-cert client.pem -key client.key";
  const target = address().includes("[") ? shellQuoted(address()) : address();
  const start = ["grpcurl", !server.tls && "-plaintext", certificate];
  return commands(requests, space, start, (path) => `${target} ${path.slice(1)}`);
}

function curl(requests, space) {
  const certificate = server.needsCertificate && "--cert client.pem --key client.key";
  const start = ["curl", certificate, "-H 'content-type: application/json'"];
  return commands(requests, space, start, (path) =>
    shellQuoted(new URL(`.${path}`, location).href),
  );
}

export const WRITERS = { Python: python, grpcurl, curl };
