// The server's messages are written for programs and commands. This puts them in the page's words.

const REWORDINGS = [
  [/^name: /, ""],
  [
    /was opened by its path, so it cannot be deleted.*/,
    "is named on the server's command line, so it cannot be deleted here",
  ],
  [/subset (.*) exists; set replace to overwrite it/, "a subset is already saved as $1"],
  [/this call writes, so it needs an admin key/, "a change needs an admin key"],
  [/this server needs a key, sent as .*/, "enter a key to go on"],
  [/the key is not one of this server's/, "the key in use is no longer one of this server's"],
  [
    /^(.*) is of type (.*), but is compared with the \w+ (.*?)(; write \{.*|(; write dates .*))?$/,
    (_, field, types, value, __, hint = "") =>
      `${field} holds ${types.replace(/number|date|boolean/g, "$&s")}, and ${value} is none${hint}`,
  ],
  [/, or build or index again with .*/, ", or add the documents again and choose their date order"],
  [/; they compare only under a date order/, ". Choose which below"],
  [/, or name its encoding with .*/, ", or choose its encoding below"],
  [/\$\w+ on (.*) takes/, "this comparison of $1 takes"],
];

/** Of an error, or of a warning as `{ message }`. */
export function inPageWords({ message, field }) {
  const reason =
    field && message.startsWith(`${field}: `) ? message.slice(field.length + 2) : message;
  const text = REWORDINGS.reduce((so, [pattern, words]) => so.replace(pattern, words), reason);
  const startsWithName = /^\S*[.:_]/.test(text); // of a file, say
  return startsWithName ? text : text.replace(/^./, (first) => first.toUpperCase());
}
