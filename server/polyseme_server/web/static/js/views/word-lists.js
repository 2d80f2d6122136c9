// Lists of words as people type and paste them.

const QUOTED = String.raw`"((?:[^"]|"")+)"|'((?:[^'\n]|'\b)+)'|“([^”]+)”|‘([^\n‘]+?)’`;
const SEPARATORS = ",;\t\r\n";
const NUMBER = /^[-+−]?\d[\d.,]*(e[-+]?\d+)?[%)]?$/i;

/** Parted by commas, semicolons, tabs or lines, or else by spaces. A table gives one column. */
export function parseWords(typed) {
  const text = typed.trim().replace(/^[[({](.*)[\])}]$/s, "$1");
  const column = wordColumn(text.split(/[\r\n]+/).filter((line) => line.trim()));
  const unquoted = text.replace(new RegExp(String.raw`\B(?:${QUOTED})`, "g"), "");
  const isSpaced = ![...SEPARATORS].some((mark) => unquoted.includes(mark));
  const words = column ?? cells(text, isSpaced ? " " : SEPARATORS);
  return { words: [...new Set(words)], isTable: Boolean(column) };
}

/** Text that parseWords reads as these words. */
export function formatWords(words) {
  const needsQuotes = (word) =>
    /^["'“‘[({]|[,;\t\r\n]/.test(word) || (words.length === 1 && word.includes(" "));
  return words
    .map((word) => (needsQuotes(word) ? `"${word.replaceAll('"', '""')}"` : word))
    .join(", ");
}

/** The parts between separators that are not empty. Quotes may hold a separator. */
function cells(text, separators) {
  const cell = new RegExp(` *(?:${QUOTED}) *?(?![^${separators}])|([^${separators}]+)`, "g");
  const content = ([, doubled, ...others]) =>
    doubled?.replaceAll('""', '"') ?? others.find(Boolean).trim();
  return [...text.matchAll(cell)].map(content).filter(Boolean);
}

/** If the lines are a table: its first column of words, without a heading. */
function wordColumn(lines) {
  for (const separator of lines.length > 1 ? "\t;, " : "") {
    const rows = lines.map((line) => cells(line, separator));
    const width = rows[0].length;
    if (width < 2 || rows.some((row) => row.length !== width)) continue;
    const places = [...rows[0].keys()];
    const numeric = places.filter((at) => rows.slice(1).every((row) => NUMBER.test(row[at])));
    // Lines of words alone may be a wrapped list, or phrases.
    const arePairs = width === 2 && rows.length > 2 && separator !== " ";
    if (!numeric.length && separator !== "\t" && !arePairs) continue;
    const place = places.find((at) => !numeric.includes(at)) ?? 0;
    const hasHeading = numeric.some((at) => !NUMBER.test(rows[0][at]));
    return rows.slice(hasHeading ? 1 : 0).map((row) => row[place]);
  }
  return undefined;
}
