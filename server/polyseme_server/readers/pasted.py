"""Words as they are typed into a box, or pasted from a spreadsheet, a notebook or a program."""

import io
import re
from dataclasses import replace

from polyseme_server.readers.columns import WORD_HEADINGS
from polyseme_server.readers.tables import Row, is_value
from polyseme_server.readers.word_lists import WordTable, find_words, json_words, word_table

# Bounded, or a text of opening quotes would take quadratic time.
_QUOTED = r'"((?:[^"]|""){1,200})"|\'((?:[^\'\n]|\'\b){1,200})\'|“([^”]{1,200})”|‘([^\n‘]{1,200}?)’'
_QUOTED_WORD = re.compile(rf"\B(?:{_QUOTED})")
# A spreadsheet puts quotes around a cell that holds a line break.
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"\t]|""){1,2000}"(?![^\t\r\n])')
_SEPARATORS = ",;\t\r\n"
# An array or an index, as NumPy and pandas show it.
_WRAPPED = re.compile(r"(?:array|Index)\((\[.*\])[^\]]*\)", re.DOTALL)
# What pandas prints around a table's rows: a summary, dots for those left out, Markdown's rule.
_NO_ROW = re.compile(
    r"\[\d+ rows . \d+ columns\]|\d+ rows . \d+ columns|((Name|Length): .*)?dtype: \S+"
    r"|\.\.\.?(\s+\.\.\.)*|\|[-:| ]+"
)
_GAP = re.compile(" {2,}")
_NUMBERED = re.compile(r"\d+[.)]")


def read_pasted(text: str) -> WordTable:
    """It refuses no table for being unclear: the user sees the guess, and can correct it."""
    if words := json_words(text):
        return WordTable([words])
    bare = text.strip()
    if wrapped := _WRAPPED.fullmatch(bare):
        bare = wrapped[1]
    is_bracketed = bare[:1] + bare[-1:] in ("[]", "()", "{}")
    text = _QUOTED_CELL.sub(lambda cell: re.sub("[\r\n]+", " ", cell[0]), text)
    lines = [line for line in io.StringIO(text, newline=None) if line.strip()]
    if len(lines) < 2 or (is_bracketed and _QUOTED_WORD.match(bare[1:].lstrip())):
        return WordTable([_typed_words(bare[1:-1] if is_bracketed else bare)])
    lines = [line for line in lines if not _NO_ROW.fullmatch(line.strip())] or lines
    if "\t" in text:
        table = word_table(lines, is_sheet=True, delimiter="\t")
    else:
        table = _printed_table(lines) or word_table(lines, is_sheet=False)
    return replace(table, has_heading=table.has_heading or _is_headed(table))


def _is_headed(table: WordTable) -> bool:
    """Where no column of numbers tells: by the usual names, or by capitals over small letters."""
    if len(table.rows) < 2 or (table.column is None and len(table.rows[0]) > 1):
        return False
    first, second = (list(filter(None, row)) for row in table.rows[:2])
    names = {cell.lower() for cell in first}
    if names <= set(WORD_HEADINGS) or names == {"positive", "negative"}:
        return True
    is_capitalised = all(cell[0].isupper() for cell in first)
    return len(first) > 1 and is_capitalised and all(cell[0].islower() for cell in second)


def _typed_words(text: str) -> list[str]:
    """Parted by commas and the like, or else by spaces. Quotes keep a phrase together."""
    unquoted = _QUOTED_WORD.sub("", text)
    has_separators = any(mark in unquoted for mark in ",;\t")
    marks = _SEPARATORS if has_separators else " \r\n"
    cell = re.compile(rf" {{0,20}}(?:{_QUOTED}) {{0,20}}?(?![^{marks}])|([^{marks}]+)")
    found = cell.findall(text)
    return [doubled.replace('""', '"') or "".join(others) for doubled, *others in found]


def _printed_table(lines: list[str]) -> WordTable | None:
    """Columns that are lined up by spaces, as pandas prints them. Phrases are no columns."""
    bare = [line.strip() for line in lines]
    if all(re.search("[,;|]", line) for line in bare[:2]):
        return None
    if 2 * sum("  " in line for line in bare) >= len(bare):
        rows = [_GAP.split(line) for line in bare]
        if len(rows[0]) < len(rows[-1]) - 1:  # A long heading has one space before it.
            rows[0] = bare[0].split()
    else:
        rows = [line.split() for line in bare]
        if not _has_counts(rows[1:]):
            return None
    has_heading = len(rows[0]) < len(rows[-1])
    if has_heading and len(rows) > 2 and len(rows[1]) == 1:  # The index's name has its own line.
        rows[:2] = [rows[1] + rows[0]]
    elif has_heading and lines[0].startswith(" "):
        rows[0].insert(0, "")
    return find_words([Row(0, cells) for cells in rows], has_heading=has_heading)


def _has_counts(rows: list[list[str]]) -> bool:
    if len({len(cells) for cells in rows}) != 1 or len(rows[0]) < 2:
        return False
    numbers = [column for column in zip(*rows) if all(map(is_value, column))]
    return any(not _NUMBERED.fullmatch(column[0]) for column in numbers)
