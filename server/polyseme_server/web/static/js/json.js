// Users' JSON, whose numbers may have more digits than JavaScript's.

/** A number that would change is kept as its text, which JSON.stringify writes back as it was. */
export function parseExactly(text) {
  return JSON.parse(text, (_, value, { source }) =>
    typeof value === "number" && String(value) !== source ? JSON.rawJSON(source) : value,
  );
}

/** The value, or undefined if the text is not JSON. */
export function parsedIfJson(text) {
  try {
    return parseExactly(text);
  } catch {
    return undefined;
  }
}

export const isNumber = (value) => typeof value === "number" || JSON.isRawJSON(value);
export const isObject = (value) => value instanceof Object && !Array.isArray(value); // A raw number has no prototype.

/** Text as it is, and any other value as JSON. */
export const spelled = (value) => (typeof value === "string" ? value : JSON.stringify(value));
