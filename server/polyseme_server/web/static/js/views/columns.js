// From the records of a dropped file to documents: which field is the id, and which are searched.

import { isObject, spelled } from "../json.js";

const WORDY = 3; // words in the mean value of a field worth searching
const MOST_TEXT_FIELDS = 16; // the server's limit

/** Each field's `name`, whether it `canBeId`, and whether it `canBeText` and likely `isText`. */
export function surveyColumns(records) {
  const valuesOf = new Map();
  for (const record of records) {
    for (const [name, value] of Object.entries(record)) {
      if (!valuesOf.has(name)) valuesOf.set(name, []);
      if (value !== null && value !== "") valuesOf.get(name).push(value);
    }
  }
  const isPlain = (value) =>
    !isObject(value) && !Array.isArray(value) && typeof value !== "boolean";
  const columns = [...valuesOf].map(([name, values]) => {
    const sample = values.slice(0, 1000).map((value) => spelled(value).slice(0, 1000));
    const words = sample.join(" ").match(/\p{LC}+|\p{Lo}{1,3}/gu)?.length ?? 0;
    return {
      name,
      words: words / (sample.length || 1),
      canBeText: values.flat().every(isPlain),
      canBeId:
        values.every((value) => isPlain(value) && spelled(value).length <= 200) &&
        new Set(values.map(spelled)).size === records.length,
    };
  });
  const wordiest = columns
    .filter((each) => each.canBeText)
    .sort((one, other) => other.words - one.words);
  const likely = wordiest.filter(
    ({ name, words }, place) => !place || words >= WORDY || /^(title|name|text)$/i.test(name),
  );
  return columns.map((column) => ({
    ...column,
    isText: likely.slice(0, MOST_TEXT_FIELDS).includes(column),
  }));
}

/** As JSON. Without an id field they are numbered. A field named id that is not the id is kept. */
export function asDocuments(records, idField, textFields) {
  return records.map(({ id: own, ...fields }, index) => {
    const id = idField ? spelled(idField === "id" ? own : fields[idField]) : String(index + 1);
    const kept = idField === "id" ? undefined : own;
    return JSON.stringify({ [textFields[0]]: "", id_in_file: kept, ...fields, id });
  });
}

/** Runs of documents that each fit one call. */
export function* batches(documents, { batchSize, messageBytes }) {
  let [batch, size] = [[], 0];
  for (const document of documents) {
    if (
      batch.length &&
      (batch.length >= Math.min(batchSize, 1000) || size + document.length > messageBytes / 8)
    ) {
      yield batch;
      [batch, size] = [[], 0];
    }
    batch.push(document);
    size += document.length;
  }
  yield batch;
}
