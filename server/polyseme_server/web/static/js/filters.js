// Filters. The page keeps a list of [field, operator, value], all of which must hold.

import { isNumber, parseExactly, parsedIfJson } from "./json.js";

export const OPERATORS = {
  eq: "is",
  ne: "is not",
  gte: "at least",
  lte: "at most",
  gt: "above",
  lt: "below",
};

/** From the state. Each value of a facet that is ticked is a test of its own, with "in". */
export function readTests(text) {
  const tests = parsedIfJson(text);
  return Array.isArray(tests) ? tests.filter((test) => test?.length === 3) : [];
}

export const writeTests = (tests) => (tests.length ? JSON.stringify(tests) : "");
export const isSameTest = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** The Filter message, or undefined for no tests. */
export function filterMessage(tests) {
  const groups = Map.groupBy(tests, ([field, operator], at) => (operator === "in" ? field : at));
  const filters = [...groups.values()].map((group) => {
    const [[field, operator]] = group;
    const values = group.map(([, , value]) => fieldValue(value));
    return { condition: { field, operator: `OPERATOR_${operator}`.toUpperCase(), values } };
  });
  return filters.length ? { all: { filters } } : undefined;
}

/** Such a message, as the Python client takes it. */
export function filterDict({ all: { filters } }) {
  const parts = filters.map(({ condition: { field, operator, values } }) => {
    const name = operator.replace("OPERATOR_", "$").toLowerCase();
    return { [field]: { [name]: name === "$in" ? values.map(valueOf) : valueOf(values[0]) } };
  });
  return parts.length > 1 ? { $and: parts } : parts[0];
}

function fieldValue(value) {
  if (typeof value === "string") return { text: value };
  if (typeof value === "boolean") return { boolean: value };
  if (!isNumber(value)) return {};
  const digits = JSON.stringify(value);
  const whole = /^-?\d+$/.test(digits) ? BigInt(digits) : undefined;
  if (whole >= -(2n ** 63n) && whole < 2n ** 63n) return { integer: digits };
  return whole > 0n && whole < 2n ** 64n ? { largeInteger: digits } : { number: Number(digits) };
}

/** What a FieldValue message holds. */
export function valueOf({ text, number, boolean, integer, largeInteger }) {
  const digits = integer ?? largeInteger;
  return digits ? parseExactly(digits) : (text ?? number ?? boolean ?? null);
}
