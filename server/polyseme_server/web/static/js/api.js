// Calls to the server: its gRPC methods, as JSON over HTTP.

const KEY = "polyseme-key"; // Kept for this tab only, and never in the address.

/** What explorer.json says of the server. */
export const server = {};

export class ApiError extends Error {
  constructor({ code, message, details = [] }) {
    super(message);
    this.code = code;
    const info = details.find((detail) => detail.reason?.startsWith("UNKNOWN_"));
    const { name, ...spellings } = info?.metadata ?? {};
    this.unknownWord = info?.reason === "UNKNOWN_WORD" ? name : undefined;
    this.suggestions = Object.keys(spellings)
      .sort()
      .map((key) => spellings[key]);
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;

export function setKey(key) {
  if (key) sessionStorage.setItem(KEY, key);
  else sessionStorage.removeItem(KEY);
}

export async function meetServer() {
  Object.assign(server, JSON.parse(await send("explorer.json")));
}

/** The reply or, for a streaming method, the list of them. */
export async function call(method, request) {
  const headers = { "Content-Type": "application/json" };
  if (hasKey()) headers.Authorization = `Bearer ${sessionStorage.getItem(KEY)}`;
  const body = JSON.stringify(request);
  const text = await send(`.${server.paths[method]}`, { method: "POST", headers, body });
  const replies = text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  if (replies.at(-1).error) throw new ApiError(replies.at(-1).error);
  return method === "Vectors" ? replies : replies[0];
}

async function send(path, options) {
  let response, text;
  try {
    response = await fetch(path, options);
    text = await response.text();
  } catch {
    throw new ApiError({ code: "UNAVAILABLE", message: "Is polyseme serve still running?" });
  }
  if (response.ok) return text;
  const isOurs = response.headers.get("Content-Type")?.startsWith("application/json");
  const fromProxy = { code: "UNAVAILABLE", message: `HTTP status ${response.status}` };
  throw new ApiError(isOurs ? JSON.parse(text) : fromProxy);
}
