// Calls to the server: its gRPC methods, as JSON over HTTP.

import { pause } from "./dom.js";
import { parseExactly } from "./json.js";

const KEY = "polyseme-key"; // Kept for this tab only, and never in the address.
const QUIET = 4000; // ms without a reply, after which the server is asked for a sign of life
const SILENT = 8000; // ms that it has to give one
const STREAMS = ["Vectors", "Words", "Fields", "GetDocuments"];

/** What explorer.json says of the server. */
export const server = {};

export class ApiError extends Error {
  constructor({ code, message, details = [] }) {
    super(message);
    this.code = code;
    /** The part of the request that is at fault, with which the message starts. */
    this.field = details.find((detail) => detail.fieldViolations)?.fieldViolations[0].field;
    const info = details.find((detail) => detail.reason?.startsWith("UNKNOWN_"));
    const { name, ...spellings } = info?.metadata ?? {};
    /** What was not found: a word, a space, a subset and so on. */
    this.unknown = info && { kind: info.reason.replace("UNKNOWN_", "").toLowerCase(), name };
    this.unknownWord = this.unknown?.kind === "word" ? name : undefined;
    this.suggestions = Object.keys(spellings)
      .sort()
      .map((key) => spellings[key]);
  }
}

/** For input that the page itself refuses. */
export const mistyped = (message) => new ApiError({ code: "MISTYPED", message });

export const hasKey = () => sessionStorage.getItem(KEY) !== null;

export function setKey(key) {
  if (key) sessionStorage.setItem(KEY, key);
  else sessionStorage.removeItem(KEY);
}

export async function meetServer() {
  Object.assign(server, JSON.parse(await send("explorer.json")));
}

/** The reply or, for a streaming method, the list of them. */
export async function call(method, request, key) {
  const text = await send(`.${server.paths[method]}`, post(JSON.stringify(request), key));
  const replies = lines(text).map((line) => JSON.parse(line));
  if (replies.at(-1)?.error) throw new ApiError(replies.at(-1).error);
  return STREAMS.includes(method) ? replies : replies[0];
}

/** The records of a file as the server reads them, each as JSON, and its report on them. */
export async function readFile(file, options) {
  const records = lines(await read("records", file, { name: file.name, ...options }));
  return { ...JSON.parse(records.pop()), records };
}

/** Typed or pasted `words`, with the first `rows` of their table. */
export const readWords = async (text, chosen) => JSON.parse(await read("words", text, chosen));

/** The `type` of what was typed for a field, and its `value`. */
export const readValue = async (text) => parseExactly(await read("value", text));

function read(route, body, query) {
  const options = post(body, undefined, "application/octet-stream");
  return send(`${route}?${new URLSearchParams(query)}`, options);
}

const lines = (text) => text.split("\n").filter(Boolean);

function post(body, key = sessionStorage.getItem(KEY), type = "application/json") {
  const headers = { "Content-Type": type, ...(key && { Authorization: `Bearer ${key}` }) };
  return { method: "POST", headers, body };
}

async function send(path, options) {
  const watch = new AbortController();
  abortOnSilence(watch);
  let response, text;
  try {
    response = await fetch(path, { ...options, signal: watch.signal });
    text = await response.text();
  } catch {
    const message = watch.signal.aborted
      ? "It takes connections, but sends no reply."
      : "Is polyseme serve still running?";
    throw new ApiError({ code: "UNAVAILABLE", message });
  } finally {
    watch.abort();
  }
  if (response.ok) return text;
  const isOurs = response.headers.get("Content-Type")?.startsWith("application/json");
  const fromProxy = { code: "UNAVAILABLE", message: `HTTP status ${response.status}` };
  throw new ApiError(isOurs ? JSON.parse(text) : fromProxy);
}

/** A call may take minutes, so long as the server answers a quick one meanwhile. */
async function abortOnSilence(watch) {
  const { signal } = watch;
  for (await pause(QUIET); !signal.aborted; await pause(QUIET)) {
    const timer = setTimeout(() => watch.abort(), SILENT);
    const probe = server.paths
      ? fetch(`.${server.paths.Describe}`, { ...post("{}"), signal })
      : fetch("explorer.json", { signal });
    await probe.catch(() => {}); // The call itself will fail likewise.
    clearTimeout(timer);
  }
}
