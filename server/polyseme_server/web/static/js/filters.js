// Filters. The page keeps a list of [field, operator, value], all of which must hold.

import { isNumber, parseExactly, parsedIfJson, spelled } from "./json.js";

export const OPERATORS = {
  in: "is",
  ne: "is not",
  gte: "at least",
  lte: "at most",
  gt: "above",
  lt: "below",
  contains: "contains",
  prefix: "starts with",
};

/** From the state. Tests of one field with "in" are alternatives. */
export function readTests(text) {
  const tests = parsedIfJson(text);
  return Array.isArray(tests) ? tests.filter((test) => test?.length === 3) : [];
}

export const writeTests = (tests) => (tests.length ? JSON.stringify(tests) : "");
/** A value that was typed is text, and the same as the number or boolean that it spells. */
export const isSameTest = (one, other) =>
  one.every((part, at) => spelled(part) === spelled(other[at]));

/** Of a record's fields, the `most` to show, and beyond that all that are `wanted`, as by a filter. */
export function fieldsToShow(names, wanted, most) {
  const isWanted = (name) =>
    wanted.some((path) => `${path}.`.toLowerCase().startsWith(`${name}.`.toLowerCase()));
  return names.filter((name, place) => place < most || isWanted(name));
}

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
