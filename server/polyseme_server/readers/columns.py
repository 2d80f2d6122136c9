"""Which columns of a table hold the keys, the vectors and the fields. All tables share this."""

import re
from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from polyseme_server.errors import SourceError, quoted
from polyseme_server.options import option
from polyseme_server.readers.batches import ReadOptions, ReadReport
from polyseme_server.readers.headers import column_names
from polyseme_server.readers.messages import listing

Kind = Literal[
    "text",
    "integer",  # A key, a dimension or a field.
    "number",
    "vector",  # A list of numbers in each cell.
    "integers",  # A list of whole numbers: a vector or a field.
    "opaque",  # Bytes or nested numbers, which may be vectors in a form that is not read.
    "other",
]

WORD_HEADINGS = ("word", "words", "token", "tokens", "term", "terms")
KEY_HEADINGS = (*WORD_HEADINGS, "key", "id", "name", "label")
_ROW_NUMBER_HEADINGS = ("", "index", "unnamed: 0", "__index_level_0__")  # As pandas writes them.
_NUMERIC = ("integer", "number")
_LISTS = ("vector", "integers")
_NUMBERED = re.compile(r"(.{0,200}?)([0-9]{1,9})\D?")


@dataclass(frozen=True)
class Columns:
    key: int | None  # None when a separate list names the rows.
    values: list[int]
    packed: bool  # The one column of `values` holds whole vectors.
    fields: dict[int, str]  # With their names.


def choose_columns(
    names: list[str] | None, kinds: list[Kind], options: ReadOptions, report: ReadReport
) -> Columns:
    headings = [name.strip().lower() for name in names or []]
    labels = column_names(names or [""] * len(kinds))
    key = _key(names, headings, kinds, options)
    if key is not None and options.key_column is None:
        report.key_column = labels[key]
    row_numbers = [
        column
        for column, heading in enumerate(headings)
        if heading in _ROW_NUMBER_HEADINGS and kinds[column] in _NUMERIC
    ]
    others = [column for column in range(len(kinds)) if column not in (key, *row_numbers)]
    if options.vector_column is not None:
        values = _columns_matching(names, others, options.vector_column)
    else:
        values = _vector_columns(labels, headings, kinds, others)
    if not values and report.format == "json":  # Its loose numbers are prices and years.
        raise SourceError(
            "no field holds a list of numbers; name the fields of the vectors with "
            f"{option('vector_column')}, or give documents to `polyseme index`"
        )
    if not (values := values or [column for column in others if kinds[column] in _NUMERIC]):
        raise SourceError("no column holds numbers")
    packed = len(values) == 1 and kinds[values[0]] not in _NUMERIC
    if options.vector_column is not None and len(values) == 1 and not packed:
        raise SourceError(
            f"{option('vector_column')}: {quoted(labels[values[0]])} holds no lists of numbers"
        )
    rest = sorted(set(others) - set(values))
    fields = {c: labels[c] for c in rest if kinds[c] not in ("vector", "opaque")}
    if unused := [labels[column] for column in rest if column not in fields]:
        report.warnings.append(f"columns left out: {listing(unused)}")
    if fields and not packed and options.vector_column is None:
        kept = listing(list(fields.values()))
        report.warnings.append(f"columns left out of the vectors and kept as fields: {kept}")
    return Columns(key, values, packed, fields)


def column_named(names: list[str] | None, wanted: str, option: str) -> int:
    """By its heading, in any case."""
    for fold in (str, str.lower):
        folded = [fold(name.strip()) for name in names or []]
        if fold(wanted) in folded:
            return folded.index(fold(wanted))
    found = f"the columns are {listing(names)}" if names else "the table has no header"
    raise SourceError(f"{option}: no column is named {quoted(wanted)}; {found}")


def _key(
    names: list[str] | None, headings: list[str], kinds: list[Kind], options: ReadOptions
) -> int | None:
    if options.words is not None:
        return None
    if options.key_column is not None:
        return column_named(names, options.key_column, option("key_column"))
    ids = [h for h, k in zip(headings, kinds) if h.endswith("_id") and k in ("text", "integer")]
    # Beside an id, a label is usually a class that many rows share.
    for heading in sorted([*KEY_HEADINGS, *ids], key=lambda heading: heading == "label"):
        if heading in headings and kinds[headings.index(heading)] not in _LISTS:
            return headings.index(heading)
    if kinds[0] == "text":
        return 0
    if not headings:
        return 0 if kinds[0] == "integer" else 1 if kinds[:2] == ["other", "text"] else None
    numbered = {column for run in _numbered_runs(headings).values() for column in run}
    texts, integers = (
        [column for column, found in enumerate(kinds) if found == kind and column not in numbered]
        for kind in ("text", "integer")
    )
    if len(integers) > 1 and not texts:
        choices = listing([headings[column] for column in integers])
        raise SourceError(
            f"several columns could hold the keys; choose with {option('key_column')}: {choices}"
        )
    return next(iter(texts or integers), None)


def _vector_columns(
    labels: list[str], headings: list[str], kinds: list[Kind], others: list[int]
) -> list[int]:
    """A column of lists, or numbered columns. Empty if there are neither."""
    choices = {labels[column]: [column] for column in others if kinds[column] in _LISTS}
    if not choices:
        free = set(others)
        for stem, run in _numbered_runs(headings).items():
            run = [column for column in run if column in free]
            if any(kinds[column] in _NUMERIC for column in run):
                choices[f"{stem}[0-9]*"] = run
    if len(choices) > 1:
        raise SourceError(
            f"several columns hold vectors; "
            f"choose with {option('vector_column')}: {listing(list(choices))}"
        )
    if choices:
        return choices.popitem()[1]
    if opaque := [labels[column] for column in others if kinds[column] == "opaque"]:
        raise SourceError(
            f"the column {quoted(opaque[0])} is not one list of numbers a row; save it so, or "
            f"if other columns hold the vectors, name them with {option('vector_column')}"
        )
    return []


def _columns_matching(names: list[str] | None, others: list[int], wanted: str) -> list[int]:
    """A heading, a pattern such as `d*`, or several of those with commas between."""
    headings = [name.strip().lower() for name in names or []]
    columns = []
    for part in [wanted] if wanted.lower() in headings else map(str.strip, wanted.split(",")):
        is_pattern = bool(headings) and part.lower() not in headings
        matches = [c for c in others if is_pattern and fnmatchcase(headings[c], part.lower())]
        columns += matches or [column_named(names, part, option("vector_column"))]
    return list(dict.fromkeys(columns))


def _numbered_runs(headings: list[str]) -> dict[str, list[int]]:
    """Columns headed like d1, d2, d3, in that order, by their stem."""
    by_stem = defaultdict(list)
    for column, heading in enumerate(headings):
        if match := _NUMBERED.fullmatch(heading):
            by_stem[match[1]].append((int(match[2]), column))
    return {stem: [c for _, c in sorted(run)] for stem, run in by_stem.items() if len(run) > 1}
